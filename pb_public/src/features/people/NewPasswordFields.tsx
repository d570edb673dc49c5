import { TextField } from "@/ui/Form";

/** A new password and its repetition, under the names that the server checks. */
export function NewPasswordFields({ label }: { label: string }) {
  return (
    <>
      <TextField label={label} name="password" type="password" autoComplete="new-password" />
      <TextField
        label="Repeat the password"
        name="passwordConfirm"
        type="password"
        autoComplete="new-password"
      />
    </>
  );
}
