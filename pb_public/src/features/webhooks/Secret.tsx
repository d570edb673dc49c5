import { saveRecord } from "@/api/records";
import type { Webhook } from "@/api/types";
import { Copyable } from "@/ui/Copyable";
import { Dialog, DialogActions, useOpenDialog } from "@/ui/Dialog";
import { Form, Submit } from "@/ui/Form";
import { Callout } from "@/ui/Status";

const SECRET_BYTES = 32;

/** A signing secret in the form that Standard Webhooks libraries take. */
export function newSecret(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(SECRET_BYTES));
  return `whsec_${btoa(String.fromCharCode(...bytes))}`;
}

/** Shows a secret that was just saved. It lives in this dialog and nowhere else. */
export function SecretDialog({ name, secret }: { name: string; secret: string }) {
  return (
    <Dialog
      title={`Signing secret of ${name}`}
      description="The receiver checks each delivery with it, by any Standard Webhooks library."
    >
      <Copyable noun="the secret" text={secret} />
      <Callout tone="warning">Copy it now. It cannot be shown again, only replaced.</Callout>
      <DialogActions closeLabel="Done" />
    </Dialog>
  );
}

export function ReplaceSecret({ webhook: { id, name } }: { webhook: Webhook }) {
  const open = useOpenDialog();

  async function replace() {
    const secret = newSecret();
    await saveRecord("webhooks", id, { secret });
    open(<SecretDialog name={name} secret={secret} />);
  }

  return (
    <Dialog title={`Replace the secret of ${name}?`}>
      <Form onSubmit={replace}>
        <ul className="consequences">
          <li>A new secret is made, and shown once.</li>
          <li>
            It signs every delivery from now on, so the receiver refuses them until it has it.
          </li>
        </ul>
        <DialogActions>
          <Submit variant="danger">Replace secret</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
