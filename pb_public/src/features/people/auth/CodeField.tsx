import { TextField } from "@/ui/Form";

/** Takes a mailed one-time code. */
export function CodeField({ email }: { email: string }) {
  return (
    <TextField
      label="Code"
      name="code"
      hint={`It was mailed to ${email}.`}
      inputMode="numeric"
      autoComplete="one-time-code"
      mono
      autoFocus
    />
  );
}
