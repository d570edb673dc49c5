import { useState } from "react";
import { useSave } from "@/api/saving";
import type { Webhook } from "@/api/types";
import { Dialog, DialogActions, useCloseDialog, useOpenDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { toast } from "@/ui/Toast";
import { eventNames } from "./events";
import { newSecret, SecretDialog } from "./Secret";

/** Edits the webhook, or creates one and shows its secret. */
export function WebhookForm({ webhook }: { webhook?: Webhook }) {
  const open = useOpenDialog();
  const close = useCloseDialog();
  const saveWebhook = useSave("webhooks", webhook);
  // Every retry sends the same secret, since a try whose reply was lost may have stored it.
  const [secret] = useState(newSecret);

  async function save(values: FormValues) {
    // Keep the order of the saved events: a new order would count as a change.
    const events = new Set([...(webhook?.events ?? []), ...Object.keys(eventNames)]);
    const fields = {
      name: values.name,
      url: values.url,
      events: [...events].filter((event) => values[event]),
      enabled: Boolean(values.enabled),
    };
    if (webhook) {
      toast(`Saved ${(await saveWebhook(fields)).name}.`);
      close();
      return;
    }
    const saved = await saveWebhook({ ...fields, secret });
    open(<SecretDialog name={saved.name} secret={secret} />);
  }

  return (
    <Dialog
      title={webhook ? `Edit ${webhook.name}` : "Add a webhook"}
      description="Each event is posted as signed JSON, and retried if that fails."
    >
      <Form onSubmit={save}>
        <TextField label="Name" name="name" defaultValue={webhook?.name} />
        <TextField
          label="URL"
          name="url"
          type="url"
          mono
          placeholder="https://hooks.example.com/talos"
          defaultValue={webhook?.url}
        />
        <fieldset className="webhook-events">
          <legend>Send when</legend>
          {Object.entries(eventNames).map(([event, label]) => (
            <label key={event} className="row">
              <input
                type="checkbox"
                name={event}
                defaultChecked={webhook?.events.some((chosen) => chosen === event)}
              />
              {label}
            </label>
          ))}
          <p className="field-note">With none chosen, all are sent.</p>
        </fieldset>
        <label className="row">
          <input type="checkbox" name="enabled" defaultChecked={webhook?.enabled ?? true} />
          Enabled
        </label>
        <DialogActions>
          <Submit>{webhook ? "Save" : "Add webhook"}</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
