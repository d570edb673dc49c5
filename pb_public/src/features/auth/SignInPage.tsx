import { statusOf } from "@/api/errors";
import { signIn } from "@/api/session";
import { Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { AuthCard } from "./AuthCard";

async function submit({ email = "", password = "" }: FormValues) {
  try {
    await signIn(email, password);
  } catch (error) {
    throw statusOf(error) === 400 ? new Error("The email or the password is wrong.") : error;
  }
}

export function SignInPage() {
  return (
    <AuthCard title="Sign in" description="No account yet? Ask an administrator.">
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
    </AuthCard>
  );
}
