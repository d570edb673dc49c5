import "./Form.css";
import { useMutation } from "@tanstack/react-query";
import { type ComponentProps, createContext, type ReactNode, use, useId } from "react";
import { errorMessage, fieldErrors } from "@/api/errors";
import { Button } from "./Button";
import { Callout } from "./Status";

/** What the form's named controls hold. */
export type FormValues = Partial<Record<string, string>>;

const FormContext = createContext({ busy: false, errors: {} as Record<string, string> });

interface FormProps {
  onSubmit: (values: FormValues) => Promise<unknown>;
  children: ReactNode;
}

/** A form whose fields show the server's errors by name. Any other error appears on top. */
export function Form({ onSubmit, children }: FormProps) {
  const { mutate, isPending, error, variables } = useMutation({
    mutationFn: (form: HTMLFormElement) =>
      onSubmit(Object.fromEntries(new FormData(form)) as FormValues),
    onError: (failure, form) => {
      const invalid = fieldErrors(failure);
      controlsOf(form)
        .find((control) => control.name in invalid)
        ?.focus();
    },
  });
  const shownFields = variables ? controlsOf(variables).map((control) => control.name) : [];
  const message = error && errorMessage(error, shownFields);

  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (!isPending) mutate(event.currentTarget);
      }}
    >
      {message && <Callout tone="bad">{message}</Callout>}
      <FormContext value={{ busy: isPending, errors: fieldErrors(error) }}>{children}</FormContext>
    </form>
  );
}

function controlsOf(form: HTMLFormElement) {
  return [...form.querySelectorAll<HTMLInputElement>("[name]")];
}

export function Submit(props: ComponentProps<typeof Button>) {
  return <Button type="submit" variant="primary" busy={use(FormContext).busy} {...props} />;
}

interface FieldProps {
  label: string;
  /** The record's field name, which the server's errors are matched by. */
  name?: string;
  hint?: ReactNode;
  /** Replaces the error that the form would supply. */
  error?: string;
  optional?: boolean;
  mono?: boolean;
}

/** Splits a field's props into its control's attributes and the frame around the control. */
function useField<Props extends FieldProps>(props: Props) {
  const { label, hint, error: ownError, optional, mono, ...rest } = props;
  const id = useId();
  const error = ownError ?? use(FormContext).errors[props.name ?? ""];
  const note = error ?? hint;

  const control = {
    id,
    className: mono ? "control mono" : "control",
    required: !optional,
    spellCheck: mono ? false : undefined,
    autoComplete: "off",
    "aria-invalid": error ? true : undefined,
    "aria-describedby": note ? `${id}-note` : undefined,
    ...rest,
  };
  const frame = (element: ReactNode) => (
    <div className="field">
      <div className="field-label">
        <label htmlFor={id}>{label}</label>
        {optional && <span className="muted">Optional</span>}
      </div>
      {element}
      {note && (
        <p id={`${id}-note`} className="field-note" role={error ? "alert" : undefined}>
          {note}
        </p>
      )}
    </div>
  );
  return { control, frame };
}

export function TextField(props: FieldProps & ComponentProps<"input">) {
  const { control, frame } = useField(props);
  return frame(<input {...control} />);
}

export function TextArea(props: FieldProps & ComponentProps<"textarea">) {
  const { control, frame } = useField(props);
  return frame(<textarea rows={3} {...control} />);
}

export function SelectField(props: FieldProps & ComponentProps<"select">) {
  const { control, frame } = useField(props);
  return frame(<select {...control} />);
}

/** Shows the server's error for a record's field that several controls make up. */
export function FieldError({ name }: { name: string }) {
  const error = use(FormContext).errors[name];
  return (
    <>
      {/* Being named keeps the form from showing the error a second time. */}
      <input type="hidden" name={name} />
      {error && <Callout tone="bad">{error}</Callout>}
    </>
  );
}

/** Sets fields side by side where there is room. */
export function FieldRow({ children }: { children: ReactNode }) {
  return <div className="field-row">{children}</div>;
}
