import { useState } from "react";
import { userName } from "@/api/people";
import { saveRecord } from "@/api/records";
import type { User } from "@/api/types";
import { NewPasswordFields } from "@/features/account/NewPasswordFields";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { Form, type FormValues, SelectField, Submit, TextField } from "@/ui/Form";
import { toast } from "@/ui/Toast";
import { roles } from "./roles";

function RoleField({ initial, service }: { initial: User["role"]; service?: boolean }) {
  const [role, setRole] = useState(initial);
  const offered = Object.entries(roles).filter(([value]) => !service || value !== "admin");
  return (
    <SelectField
      label="Role"
      name="role"
      hint={roles[role].hint}
      value={role}
      onChange={(event) => setRole(event.target.value as User["role"])}
    >
      {offered.map(([value, { label }]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </SelectField>
  );
}

/** Returns the function that saves a dialog's user, says so, and closes the dialog. */
function useSave(id: string | undefined, done: (saved: User) => string) {
  const close = useCloseDialog();
  return async (values: Record<string, unknown>) => {
    toast(done(await saveRecord("users", id, values)));
    close();
  };
}

export function AddPerson() {
  const save = useSave(undefined, (user) => `Added ${userName(user)}.`);
  return (
    <Dialog
      title="Add a person"
      description="No email is sent. Give them the password, which they can then change."
    >
      <Form onSubmit={save}>
        <TextField label="Name" name="name" optional />
        <TextField label="Email" name="email" type="email" />
        <RoleField initial="member" />
        <NewPasswordFields label="Password" />
        <DialogActions>
          <Submit>Add person</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

export function AddServiceAccount() {
  const save = useSave(
    undefined,
    (user) => `Added ${user.name}. Its menu leads to its API tokens.`,
  );
  return (
    <Dialog
      title="Add a service account"
      description="For a program, such as a remote scanner. It uses API tokens and cannot sign in. Share with it what it needs."
    >
      <Form onSubmit={(values: FormValues) => save({ ...values, service: true })}>
        <TextField label="Name" name="name" />
        <RoleField initial="viewer" service />
        <DialogActions>
          <Submit>Add service account</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

export function EditUser({ user }: { user: User }) {
  const save = useSave(user.id, (saved) => `Saved ${userName(saved)}.`);
  return (
    <Dialog title={`Edit ${userName(user)}`} description="A new role takes effect at once.">
      <Form onSubmit={save}>
        <TextField label="Name" name="name" optional={!user.service} defaultValue={user.name} />
        <RoleField initial={user.role} service={user.service} />
        <DialogActions>
          <Submit>Save</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

export function SetPassword({ user }: { user: User }) {
  const save = useSave(user.id, () => `Set the password of ${userName(user)}.`);
  return (
    <Dialog
      title={`Set the password of ${userName(user)}`}
      description="This signs them out of every browser."
    >
      <Form onSubmit={save}>
        <NewPasswordFields label="New password" />
        <DialogActions>
          <Submit>Set password</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
