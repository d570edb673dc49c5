import { useState } from "react";
import { canCreate } from "@/api/access";
import { userName } from "@/api/people";
import { useAll } from "@/api/records";
import { useSave } from "@/api/saving";
import type { Share, User } from "@/api/types";
import { Form, SelectField, Submit } from "@/ui/Form";
import { Callout } from "@/ui/Status";
import { toast } from "@/ui/Toast";
import { LevelOptions } from "./Shares";
import type { ShareTarget } from "./target";
import { useTeamNames } from "./teams";

interface AddShareProps {
  target: ShareTarget;
  owner: string;
  shares?: Share[];
}

const editorsCan = {
  network: "scan and edit this network, and edit and delete its machines",
  cluster:
    "sync and edit this cluster, erase its talosconfig, change its patches, delete its machines and cancel its intents",
};
const editorsCreate = {
  network: "adding machines",
  cluster: "requesting intents and adding patches",
};

function describe({ name, email, service }: User): string {
  if (service) return `${name} (service account)`;
  return name ? `${name} (${email})` : email;
}

/** Shares with a person or team that has no share yet. */
export function AddShare({ target, owner, shares = [] }: AddShareProps) {
  const [chosen, setChosen] = useState("");
  const [level, setLevel] = useState("viewer");
  const users = useAll("users", { filter: "disabled = false", sort: "name,email" }).data ?? [];
  const teams = useTeamNames();
  const save = useSave("shares");

  const taken = new Set([owner, ...shares.map(({ user, team }) => user || team)]);
  const groups = Object.entries({
    Teams: [...teams].map(([id, name]) => ({ id, name })),
    People: users.map((user) => ({ id: user.id, name: describe(user) })),
  }).map(([label, all]) => ({ label, choices: all.filter(({ id }) => !taken.has(id)) }));
  const person = users.find(({ id }) => id === chosen);

  async function share() {
    const grantee = person ? "user" : "team";
    await save({ [target.kind]: target.id, [grantee]: chosen, level });
    const name = person ? userName(person) : teams.get(chosen);
    toast(`Shared with ${name}.`);
    setChosen("");
  }

  return (
    <Form onSubmit={share}>
      <div className="share-form">
        <SelectField
          label="Person or team"
          value={chosen}
          onChange={(event) => setChosen(event.target.value)}
        >
          <option value="">Choose…</option>
          {groups
            .filter(({ choices }) => choices.length > 0)
            .map(({ label, choices }) => (
              <optgroup key={label} label={label}>
                {choices.map(({ id, name }) => (
                  <option key={id} value={id}>
                    {name}
                  </option>
                ))}
              </optgroup>
            ))}
        </SelectField>
        <SelectField label="Level" value={level} onChange={(event) => setLevel(event.target.value)}>
          <LevelOptions />
        </SelectField>
        <Submit>Share</Submit>
      </div>
      {person && !canCreate(person) && level === "editor" && (
        <Callout tone="warning">
          As an editor, {userName(person)} can {editorsCan[target.kind]}. The viewer role only keeps
          them from {editorsCreate[target.kind]}.
        </Callout>
      )}
    </Form>
  );
}
