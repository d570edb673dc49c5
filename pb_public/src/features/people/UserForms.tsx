import { useState } from "react";
import { userName } from "@/api/people";
import { saveRecord } from "@/api/records";
import { useSave } from "@/api/saving";
import { changeOwnEmail, useUser } from "@/api/session";
import type { User } from "@/api/types";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { Form, type FormValues, SelectField, Submit, TextField } from "@/ui/Form";
import { Callout } from "@/ui/Status";
import { toast } from "@/ui/Toast";
import { DashboardNote } from "./DashboardAccounts";
import { NewPasswordFields } from "./NewPasswordFields";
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
function useSubmit(user: User | undefined, done: (saved: User) => string) {
  const close = useCloseDialog();
  const save = useSave("users", user);
  return async (values: Record<string, unknown>) => {
    toast(done(await save(values)));
    close();
  };
}

export function AddPerson() {
  const save = useSubmit(undefined, (user) => `Added ${userName(user)}.`);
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
  const save = useSubmit(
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
  const save = useSubmit(user, (saved) => `Saved ${userName(saved)}.`);
  return (
    <Dialog title={`Edit ${userName(user)}`} description="A new role takes effect at once.">
      <Form onSubmit={save}>
        <TextField label="Name" name="name" optional={!user.service} defaultValue={user.name} />
        <RoleField initial={user.role} service={user.service} />
        <DashboardNote user={user} effect="is open only while they are an admin" />
        <DialogActions>
          <Submit>Save</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

export function ChangeEmail({ user }: { user: User }) {
  const own = user.id === useUser().id;
  const close = useCloseDialog();
  const save = useSave("users", user);

  async function change(values: FormValues) {
    if (values.email === user.email) return close();
    if (own) return changeOwnEmail(() => save(values));
    toast(`Changed the email to ${(await save(values)).email}.`);
    close();
  }

  const risky = own && user.second_factor;
  return (
    <Dialog
      title={`Change the email of ${userName(user)}`}
      description={`This signs ${own ? "you" : "them"} out of every browser. The password stays.`}
    >
      <Form onSubmit={change}>
        <TextField label="Email" name="email" type="email" defaultValue={user.email} />
        {risky && (
          <Callout tone="warning">
            Turn your second factor off first: a typo in the address would lock you out.
          </Callout>
        )}
        <DashboardNote user={user} effect="gets the same address" />
        <DialogActions>
          <Submit disabled={risky}>Change email</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

export function SetPassword({ user }: { user: User }) {
  const close = useCloseDialog();

  async function save(values: FormValues) {
    await saveRecord("users", user.id, values);
    toast(`Set the password of ${userName(user)}.`);
    close();
  }

  return (
    <Dialog
      title={`Set the password of ${userName(user)}`}
      description="This signs them out of every browser."
    >
      <Form onSubmit={save}>
        <NewPasswordFields label="New password" />
        <DashboardNote user={user} effect="gets the same password" />
        <DialogActions>
          <Submit>Set password</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
