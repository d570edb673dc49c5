import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { collection } from "@/api/client";
import { statusOf } from "@/api/errors";
import { requestCode, signIn, signInWithCode, signOutNote } from "@/api/session";
import { TextButton } from "@/ui/Button";
import { Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { Callout } from "@/ui/Status";
import { AuthCard } from "./AuthCard";
import { CodeField } from "./CodeField";
import { SingleSignOn } from "./SingleSignOn";

const refusals: Record<number, string> = {
  400: "The email or the password is wrong.",
  429: "Too many attempts. Wait a minute and try again.",
};

/** A sign-in whose password was right, and whose code has been mailed. */
interface Waiting {
  email: string;
  mfaId: string;
  otpId: string;
}

function CodeStep({ waiting, onLeave }: { waiting: Waiting; onLeave: () => void }) {
  const { email, mfaId, otpId } = waiting;
  return (
    <AuthCard title="Enter your code" description="Your account has a second factor.">
      <Form onSubmit={({ code = "" }) => signInWithCode(mfaId, otpId, code)}>
        <CodeField email={email} />
        <Submit>Sign in</Submit>
      </Form>
      <p className="muted">
        No code? <TextButton onClick={onLeave}>Start again</TextButton>, or ask an administrator to
        turn your second factor off.
      </p>
    </AuthCard>
  );
}

export function SignInPage() {
  const methods = useQuery({
    queryKey: ["info", "sign-in-methods"],
    queryFn: ({ signal }) => collection("users").listAuthMethods({ signal }),
  }).data;
  const providers = methods?.oauth2.providers ?? [];
  const withPassword = providers.length === 0 || methods?.password.enabled;
  const [waiting, setWaiting] = useState<Waiting>();

  async function submit({ email = "", password = "" }: FormValues) {
    const mfaId = await signIn(email, password).catch((error) => {
      const refusal = refusals[statusOf(error)];
      throw refusal ? new Error(refusal) : error;
    });
    if (mfaId) setWaiting({ email, mfaId, otpId: await requestCode(email) });
  }

  if (waiting) return <CodeStep waiting={waiting} onLeave={() => setWaiting(undefined)} />;

  return (
    <AuthCard title="Sign in" description="No account yet? Ask an administrator.">
      {signOutNote() && <Callout tone="info">{signOutNote()}</Callout>}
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
