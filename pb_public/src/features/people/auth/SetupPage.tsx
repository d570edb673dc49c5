import { useLocationProperty } from "wouter/use-browser-location";
import { refresh, route } from "@/api/client";
import { InvalidFields } from "@/api/errors";
import { signIn } from "@/api/session";
import { Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { Callout } from "@/ui/Status";
import { AuthCard } from "./AuthCard";

/** Makes the first administrator, with the token from the link that the server printed. */
export function SetupPage() {
  // The token travels in the fragment, which reaches no request log.
  const token = useLocationProperty(() => (location.pathname === "/setup" ? location.hash : ""));

  async function submit({ name, email = "", password = "", repeated }: FormValues) {
    if (password !== repeated) throw new InvalidFields({ repeated: "The two passwords differ." });
    const body = { token: token.slice(1), name, email, password };
    await route("/setup", { method: "POST", body });
    await signIn(email, password).finally(() => refresh(["info"]));
  }

  if (!token) {
    return (
      <AuthCard title="Finish setting up" description="This server has no administrator yet.">
        <Callout tone="info">
          Open the one-time link that <code>talos-manager serve</code> printed when it started.
        </Callout>
      </AuthCard>
    );
  }

  return (
    <AuthCard
      title="Create the first administrator"
      description="The same email and password also open the PocketBase dashboard, for as long as you are an administrator."
    >
      <Form onSubmit={submit}>
        <TextField label="Name" name="name" autoComplete="name" optional autoFocus />
        <TextField label="Email" name="email" type="email" autoComplete="username" />
        <TextField label="Password" name="password" type="password" autoComplete="new-password" />
        <TextField
          label="Repeat the password"
          name="repeated"
          type="password"
          autoComplete="new-password"
        />
        <Submit>Create administrator</Submit>
      </Form>
    </AuthCard>
  );
}
