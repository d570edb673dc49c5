import "./people.css";
import { AtSign, LockKeyhole, Pencil } from "lucide-react";
import { useSave } from "@/api/saving";
import { changePassword, useUser } from "@/api/session";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions, useCloseDialog, useOpenDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { Page } from "@/ui/Page";
import { Panel, Tiles } from "@/ui/Panel";
import { NoValue } from "@/ui/Status";
import { Cell } from "@/ui/Table";
import { toast } from "@/ui/Toast";
import { NewPasswordFields } from "./NewPasswordFields";
import { roles } from "./roles";
import { SecondFactor } from "./SecondFactor";
import { Tokens } from "./Tokens";
import { ChangeEmail } from "./UserForms";

export function AccountPage() {
  const user = useUser();
  const open = useOpenDialog();
  const role = roles[user.role];
  return (
    <Page
      title="Your account"
      description="How others see you, and how you and your scripts sign in."
      actions={
        <>
          <Button icon={Pencil} onClick={() => open(<ChangeName />)}>
            Change name
          </Button>
          {user.role === "admin" && (
            <Button icon={AtSign} onClick={() => open(<ChangeEmail user={user} />)}>
              Change email
            </Button>
          )}
          <Button icon={LockKeyhole} onClick={() => open(<ChangePassword />)}>
            Change password
          </Button>
        </>
      }
    >
      <div className="account-facts">
        <Tiles
          tiles={{
            Name: user.name ? <strong>{user.name}</strong> : <NoValue />,
            Email: <strong>{user.email}</strong>,
            Role: (
              <Cell detail={role.hint}>
                <strong>{role.label}</strong>
              </Cell>
            ),
          }}
        />
      </div>
      <Panel title="Second factor">
        <SecondFactor />
      </Panel>
      <Panel title="API tokens">
        <Tokens user={user} />
      </Panel>
    </Page>
  );
}

function ChangeName() {
  const user = useUser();
  const close = useCloseDialog();
  const saveUser = useSave("users", user);

  async function save(values: FormValues) {
    await saveUser(values);
    toast("Saved your name.");
    close();
  }

  return (
    <Dialog title="Change your name" description="Others see it in teams, shares and the history.">
      <Form onSubmit={save}>
        <TextField label="Name" name="name" autoComplete="name" optional defaultValue={user.name} />
        <DialogActions>
          <Submit>Save</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

function ChangePassword() {
  const user = useUser();
  const close = useCloseDialog();

  async function save({ oldPassword = "", password = "", passwordConfirm = "" }: FormValues) {
    await changePassword(user, { oldPassword, password, passwordConfirm });
    toast("Changed your password.");
    close();
  }

  return (
    <Dialog
      title="Change your password"
      description={`This signs you out of every ${user.second_factor ? "" : "other "}browser.`}
    >
      <Form onSubmit={save}>
        {/* Tells a password manager which of its entries to update. */}
        <input hidden readOnly autoComplete="username" value={user.email} />
        <TextField
          label="Current password"
          name="oldPassword"
          type="password"
          autoComplete="current-password"
        />
        <NewPasswordFields label="New password" />
        <DialogActions>
          <Submit>Change password</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
