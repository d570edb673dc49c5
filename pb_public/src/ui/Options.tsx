import "./Options.css";
import { type ComponentProps, type ReactNode, useId } from "react";

/** A named group of options. */
export function Options({ legend, children }: { legend: string; children: ReactNode }) {
  return (
    <fieldset className="options">
      <legend>{legend}</legend>
      <div>{children}</div>
    </fieldset>
  );
}

interface OptionProps extends ComponentProps<"input"> {
  label: ReactNode;
  hint?: ReactNode;
}

/** A checkbox, or with `type` a radio button, with a line that explains it. */
export function Option({ label, hint, ...input }: OptionProps) {
  const id = useId();
  return (
    <label className="option">
      <input
        type="checkbox"
        aria-labelledby={id}
        aria-describedby={hint ? `${id}-hint` : undefined}
        {...input}
      />
      <span id={id}>{label}</span>
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </label>
  );
}
