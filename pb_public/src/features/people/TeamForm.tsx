import { useState } from "react";
import { userName } from "@/api/people";
import { useAll } from "@/api/records";
import { listChanges, useSave } from "@/api/saving";
import { useUser } from "@/api/session";
import type { Team } from "@/api/types";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { FieldError, Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { Loaded } from "@/ui/States";
import { toast } from "@/ui/Toast";
import { UserName } from "./UserName";

/** Renames the team and chooses its members, or creates one. */
export function TeamForm({ team }: { team?: Team }) {
  const close = useCloseDialog();
  const saveTeam = useSave("teams", team);
  const me = useUser();
  const [members, setMembers] = useState(team?.members ?? [me.id]);

  async function save({ name }: FormValues) {
    const people = team ? listChanges("members", team.members, members) : { members };
    const saved = await saveTeam({ name, ...people });
    toast(`${team ? "Saved" : "Added"} ${saved.name}.`);
    close();
  }

  return (
    <Dialog
      title={team ? `Edit ${team.name}` : "Add a team"}
      description="Members gain and lose what is shared with the team at once."
    >
      <Form onSubmit={save}>
        <TextField label="Name" name="name" defaultValue={team?.name} />
        <PeoplePicker legend="Members" chosen={members} onChange={setMembers} />
        <FieldError name="members" />
        <DialogActions>
          <Submit>{team ? "Save" : "Add team"}</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

interface PeoplePickerProps {
  legend: string;
  chosen: string[];
  onChange: (chosen: string[]) => void;
}

/** Chooses users from a list that can be searched. */
export function PeoplePicker({ legend, chosen, onChange }: PeoplePickerProps) {
  const [search, setSearch] = useState("");
  // Those chosen when the form opened are listed first, so rows do not move while boxes are ticked.
  const [leading] = useState(() => new Set(chosen));
  const users = useAll("users", { sort: "name", fields: "id,name,email,service,disabled" });
  const shown = (users.data ?? [])
    .filter((user) => !user.disabled || leading.has(user.id))
    .filter((user) => `${user.name} ${user.email}`.toLowerCase().includes(search.toLowerCase()))
    .sort(
      (a, b) =>
        Number(leading.has(b.id)) - Number(leading.has(a.id)) ||
        userName(a).localeCompare(userName(b)),
    );

  const toggle = (id: string) =>
    onChange(chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id]);

  return (
    <fieldset className="team-picker field">
      <legend>
        {legend} <span className="muted">({chosen.length})</span>
      </legend>
      <input
        type="search"
        className="control"
        aria-label="Find people"
        placeholder="Find by name or email"
        value={search}
        onChange={(event) => setSearch(event.target.value)}
        onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
      />
      <Loaded query={users}>
        {() => (
          <div className="team-people">
            {shown.map((user) => (
              <label key={user.id}>
                <input
                  type="checkbox"
                  checked={chosen.includes(user.id)}
                  onChange={() => toggle(user.id)}
                />
                <UserName user={user} />
              </label>
            ))}
            {shown.length === 0 && <p className="muted">Nobody matches.</p>}
          </div>
        )}
      </Loaded>
    </fieldset>
  );
}
