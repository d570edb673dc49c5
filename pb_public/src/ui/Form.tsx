import "./Form.css";
import { useMutation } from "@tanstack/react-query";
import {
  type ComponentProps,
  createContext,
  type ReactNode,
  use,
  useEffect,
  useId,
  useRef,
  useState,
} from "react";
import { Conflict } from "@/api/editing";
import { errorMessage, fieldErrors } from "@/api/errors";
import { Button } from "./Button";
import { ConflictChoice } from "./Conflict";
import { fieldsWithNotes, revealProblem } from "./controls";
import { Callout } from "./Status";

/** What the form's named controls hold. */
export type FormValues = Partial<Record<string, string>>;

const FormContext = createContext({ busy: false, errors: {} as Record<string, string> });

interface FormProps {
  onSubmit: (values: FormValues) => Promise<unknown>;
  children: ReactNode;
}

/**
 * A form whose fields show the server's errors by name. Any other error appears on top, as does a
 * conflict with someone else's change. Whichever it is, it is brought into view.
 */
export function Form({ onSubmit, children }: FormProps) {
  const [form, setForm] = useState<HTMLFormElement | null>(null);
  const [unsaved, setUnsaved] = useState(false);
  // The second click of a double click can come before isPending does.
  const sending = useRef(false);
  const { mutate, isPending, error } = useMutation({
    mutationFn: (values: FormValues) => onSubmit(values),
    onSuccess: () => setUnsaved(false),
    onSettled: () => {
      sending.current = false;
    },
  });

  useEffect(() => {
    if (form && error) revealProblem(form);
  }, [form, error]);

  useEffect(() => {
    if (!unsaved || !form?.closest(".dialog")) return;
    const ask = (event: Event) => event.preventDefault();
    window.addEventListener("beforeunload", ask);
    return () => window.removeEventListener("beforeunload", ask);
  }, [form, unsaved]);

  return (
    <form
      ref={setForm}
      className="stack"
      data-unsaved={unsaved || undefined}
      onChange={({ target }) => {
        if (!target.matches("[type=search]")) setUnsaved(true);
      }}
      onSubmit={(event) => {
        event.preventDefault();
        if (sending.current) return;
        sending.current = true;
        mutate(Object.fromEntries(new FormData(event.currentTarget)) as FormValues);
      }}
    >
      {form && error && <Problem error={error} form={form} />}
      <FormContext value={{ busy: isPending, errors: fieldErrors(error) }}>{children}</FormContext>
    </form>
  );
}

/** Shows the errors that belong to none of the form's fields. */
function Problem({ error, form }: { error: Error; form: HTMLFormElement }) {
  const message = errorMessage(error, fieldsWithNotes(form));
  if (!message) return null;
  return (
    <div data-problem>
      {error instanceof Conflict ? (
        <ConflictChoice conflict={error} form={form} />
      ) : (
        <Callout tone="bad">{message}</Callout>
      )}
    </div>
  );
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
    "data-noted": true,
    "aria-invalid": error ? true : undefined,
    "aria-describedby": note ? `${id}-note` : undefined,
    ...rest,
  };
  const frame = (element: ReactNode) => (
    <div className="field" data-problem={error ? true : undefined}>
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
  return frame(<LineInput {...control} />);
}

/** An input, or a textarea if the initial value has several lines, which an input would join. */
export function LineInput(props: ComponentProps<"input">) {
  const [lines] = useState(
    () => String(props.value ?? props.defaultValue).split(/\r\n?|\n/).length,
  );
  if (lines === 1) return <input {...props} />;
  return <textarea rows={Math.min(lines, 6)} {...(props as ComponentProps<"textarea">)} />;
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
      {/* This keeps the form from showing the error a second time, and sends nothing. */}
      <input type="hidden" name={name} disabled data-noted />
      {error && (
        <div data-problem>
          <Callout tone="bad">{error}</Callout>
        </div>
      )}
    </>
  );
}

/** Sets fields side by side where there is room. */
export function FieldRow({ children }: { children: ReactNode }) {
  return <div className="field-row">{children}</div>;
}
