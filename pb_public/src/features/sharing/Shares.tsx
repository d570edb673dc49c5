import { useMutation } from "@tanstack/react-query";
import { User, Users } from "lucide-react";
import { useRef } from "react";
import { collection, refresh } from "@/api/client";
import { deleteRecord } from "@/api/records";
import type { Share } from "@/api/types";
import { plural } from "@/lib/text";
import { Button } from "@/ui/Button";
import { Panel, PanelNote } from "@/ui/Panel";
import { Cell } from "@/ui/Table";
import { toast, toastError } from "@/ui/Toast";
import { levelNames } from "./target";
import { useTeamNames } from "./teams";

export function LevelOptions() {
  return (
    <>
      <option value="viewer">{levelNames.viewer}</option>
      <option value="editor">{levelNames.editor}</option>
    </>
  );
}

/** The grants themselves. Unlike the list of people, it includes teams that have no members. */
export function Shares({ shares, editable }: { shares: Share[]; editable: boolean }) {
  return (
    <Panel title="Shares">
      {shares.length === 0 ? (
        <PanelNote>Not shared with anyone yet.</PanelNote>
      ) : (
        <ul className="share-list card">
          {shares.map((share) => (
            <ShareRow key={share.id} share={share} editable={editable} />
          ))}
        </ul>
      )}
    </Panel>
  );
}

function ShareRow({ share, editable }: { share: Share; editable: boolean }) {
  const { user, team } = share.expand ?? {};
  const name =
    useTeamNames().get(share.team) || team?.name || user?.name || user?.email || "Unknown";
  const detail = team
    ? `Team of ${plural(team.members.length, "member")}`
    : user?.name && user.email;
  return (
    <li>
      {share.team ? <Users /> : <User />}
      <div className="share-name">
        <Cell detail={detail}>{name}</Cell>
      </div>
      {editable ? <Controls share={share} name={name} /> : levelNames[share.level]}
    </li>
  );
}

function Controls({ share: { id, level }, name }: { share: Share; name: string }) {
  const controls = useRef<HTMLDivElement>(null);
  const change = useMutation({
    // In order, so that the last choice stands when arrow keys make several.
    scope: { id },
    mutationFn: async (next: string) => {
      await collection("shares").update(id, { level: next });
      await refresh(["shares"]);
    },
    onSuccess: (_, next) => toast(`${name} now has ${next} access.`),
    onError: toastError,
  });
  const revoke = useMutation({
    mutationFn: () => {
      // This row is about to disappear, so the focus moves to the dialog instead of being lost.
      controls.current?.closest<HTMLElement>(".dialog")?.focus({ preventScroll: true });
      return deleteRecord("shares", id);
    },
    onSuccess: () => toast(`Revoked the share of ${name}.`),
    onError: toastError,
  });
  return (
    <div className="row" ref={controls}>
      <select
        className="control"
        aria-label={`Level of ${name}`}
        value={change.isPending ? change.variables : level}
        onChange={(event) => change.mutate(event.target.value)}
      >
        <LevelOptions />
      </select>
      <Button
        aria-label={`Revoke the share of ${name}`}
        busy={revoke.isPending || revoke.isSuccess}
        onClick={() => revoke.mutate()}
      >
        Revoke
      </Button>
    </div>
  );
}
