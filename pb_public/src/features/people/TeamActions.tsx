import { Pencil, Trash2, UsersRound } from "lucide-react";
import { deleteRecord } from "@/api/records";
import { useUser } from "@/api/session";
import type { Team } from "@/api/types";
import { plural } from "@/lib/text";
import { Confirm } from "@/ui/Confirm";
import { Dialog, DialogActions, useOpenDialog } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { TeamForm } from "./TeamForm";
import { UserName } from "./UserName";

export function TeamActions({ team }: { team: Team }) {
  const me = useUser();
  const open = useOpenDialog();
  const manages = me.role === "admin" || team.owner === me.id;
  return (
    <Menu
      label={`Actions for ${team.name}`}
      items={[
        !manages && {
          label: "See members",
          icon: UsersRound,
          onSelect: () => open(<TeamMembers team={team} />),
        },
        manages && {
          label: "Edit name and members",
          icon: Pencil,
          onSelect: () => open(<TeamForm team={team} />),
        },
        manages && {
          label: "Delete",
          icon: Trash2,
          danger: true,
          onSelect: () => open(<DeleteTeam team={team} />),
        },
      ]}
    />
  );
}

export function TeamMembers({ team }: { team: Team }) {
  const members = team.expand?.members ?? [];
  return (
    <Dialog
      title={`Members of ${team.name}`}
      description="The team's owner or an administrator can change them."
    >
      <div className="team-people" data-whole>
        {members.map((user) => (
          <div key={user.id}>
            <UserName user={user} />
          </div>
        ))}
        {members.length === 0 && <p className="muted">Nobody yet.</p>}
      </div>
      <DialogActions closeLabel="Close" />
    </Dialog>
  );
}

function DeleteTeam({ team: { id, name, members } }: { team: Team }) {
  return (
    <Confirm
      title={`Delete ${name}?`}
      consequences={[
        "Every share with this team is deleted.",
        members.length > 0
          ? `Its ${plural(members.length, "member")} will lose the access that came through it, and keep any other.`
          : "It has no members, so nobody loses access.",
      ]}
      action="Delete team"
      done={`Deleted ${name}.`}
      onConfirm={() => deleteRecord("teams", id)}
    />
  );
}
