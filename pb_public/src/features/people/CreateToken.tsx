import { useState } from "react";
import { refresh, route } from "@/api/client";
import { useRetryId } from "@/api/saving";
import type { Reply, User } from "@/api/types";
import { plural } from "@/lib/text";
import { DAY_MS } from "@/lib/time";
import { Copyable } from "@/ui/Copyable";
import { Dialog, DialogActions, useOpenDialog } from "@/ui/Dialog";
import { Form, type FormValues, SelectField, Submit, TextField } from "@/ui/Form";
import { Callout } from "@/ui/Status";

const LIFETIMES_IN_DAYS = [1, 7, 30, 90, 180, 365];
const day = new Intl.DateTimeFormat(undefined, { dateStyle: "long" });

export function CreateToken({ user }: { user: User }) {
  const open = useOpenDialog();
  const retryId = useRetryId("api_tokens");
  const [days, setDays] = useState(30);
  const expiry = () => new Date(Date.now() + days * DAY_MS);

  async function create({ name = "" }: FormValues) {
    const body = {
      id: await retryId(),
      name,
      expires: expiry().toISOString(),
      user: user.service ? user.id : undefined,
    };
    const { token } = await route<Reply<"createToken">>("/tokens", { method: "POST", body });
    open(<NewToken name={name} token={token} />);
    void refresh(["api_tokens"]);
  }

  return (
    <Dialog title={user.service ? `Create a token for ${user.name}` : "Create an API token"}>
      <Form onSubmit={create}>
        <TextField label="Name" name="name" hint="Say where it will be used, such as “laptop”." />
        <SelectField
          label="Expires in"
          name="expires"
          hint={`On ${day.format(expiry())}.`}
          value={days}
          onChange={(event) => setDays(Number(event.target.value))}
        >
          {LIFETIMES_IN_DAYS.map((lifetime) => (
            <option key={lifetime} value={lifetime}>
              {plural(lifetime, "day")}
            </option>
          ))}
        </SelectField>
        <DialogActions>
          <Submit>Create token</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

function NewToken({ name, token }: { name: string; token: string }) {
  return (
    <Dialog title={`Copy the token ${name}`}>
      <Copyable noun="the token" text={token} />
      <Callout tone="warning">Copy it now. It cannot be shown again.</Callout>
      <p className="muted">
        Send it in the <code>Authorization</code> header, or give it to{" "}
        <code>talos-manager login</code>.
      </p>
      <DialogActions closeLabel="Done" />
    </Dialog>
  );
}
