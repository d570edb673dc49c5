import { useQuery } from "@tanstack/react-query";
import { collection } from "@/api/client";
import { statusOf } from "@/api/errors";
import { sessionWasEnded, signIn } from "@/api/session";
import { Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { Callout } from "@/ui/Status";
import { AuthCard } from "./AuthCard";
import { SingleSignOn } from "./SingleSignOn";

const refusals: Record<number, string> = {
  400: "The email or the password is wrong.",
  429: "Too many attempts. Wait a minute and try again.",
};

async function submit({ email = "", password = "" }: FormValues) {
  try {
    await signIn(email, password);
  } catch (error) {
    const refusal = refusals[statusOf(error)];
    throw refusal ? new Error(refusal) : error;
  }
}

export function SignInPage() {
  const methods = useQuery({
    queryKey: ["info", "sign-in-methods"],
    queryFn: ({ signal }) => collection("users").listAuthMethods({ signal }),
  }).data;
  const providers = methods?.oauth2.providers ?? [];
  const withPassword = providers.length === 0 || methods?.password.enabled;

  return (
    <AuthCard title="Sign in" description="No account yet? Ask an administrator.">
      {sessionWasEnded() && <Callout tone="info">Your session has ended. Sign in again.</Callout>}
      {withPassword && (
        <Form onSubmit={submit}>
          <TextField label="Email" name="email" type="email" autoComplete="username" autoFocus />
          <TextField
            label="Password"
            name="password"
            type="password"
            autoComplete="current-password"
          />
          <Submit>Sign in</Submit>
        </Form>
      )}
      {withPassword && providers.length > 0 && <p className="auth-or muted">or</p>}
      {providers.length > 0 && <SingleSignOn providers={providers} />}
    </AuthCard>
  );
}
