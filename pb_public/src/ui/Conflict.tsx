import "./Conflict.css";
import type { Choice, Conflict } from "@/api/editing";
import { Button } from "./Button";
import { labelOf, optionOf } from "./controls";
import { Callout } from "./Status";

/** Fields that are written but never read back, and so not shown either. */
const SECRET = /password|secret|talosconfig/i;

function inWords(value: unknown): string {
  if (typeof value === "boolean") return value ? "On" : "Off";
  if (typeof value !== "object" || value === null) return String(value ?? "");
  if (Array.isArray(value)) {
    return value.map(inWords).join(typeof value[0] === "object" ? "\n\n" : "\n");
  }
  return Object.entries(value)
    .map(([key, entry]) => `${key}: ${inWords(entry)}`)
    .join("\n");
}

/** Shows both versions of what two people changed. A choice submits the form again. */
export function ConflictChoice({ conflict, form }: { conflict: Conflict; form: HTMLFormElement }) {
  const choose = (choice: Choice) => () => {
    conflict.choose(choice);
    // Not requestSubmit: a discarded value need not be valid, and the server checks the rest.
    form.dispatchEvent(new SubmitEvent("submit", { bubbles: true, cancelable: true }));
  };

  const version = (title: string, field: string, value: unknown) => {
    const text = SECRET.test(field) ? "Set anew" : (optionOf(form, field, value) ?? inWords(value));
    return (
      <figure>
        <figcaption className="muted">{title}</figcaption>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a long text scrolls, by keyboard too */}
        <pre className="mono" tabIndex={0}>
          {text || <i>Empty</i>}
        </pre>
      </figure>
    );
  };

  return (
    <section className="conflict stack" aria-label="Conflicting changes">
      <div role="alert" tabIndex={-1}>
        <Callout tone="warning">
          {conflict.message} Nothing is saved yet, and the form holds what you typed.
        </Callout>
      </div>
      {conflict.disputes.map(({ field, label, mine, theirs }) => (
        <div key={field} className="conflict-field">
          <h3>{label ?? labelOf(form, field)}</h3>
          {version("Theirs, now saved", field, theirs)}
          {version("Yours", field, mine)}
        </div>
      ))}
      <div className="row">
        <Button onClick={choose("theirs")}>Keep theirs</Button>
        <Button onClick={choose("mine")}>Keep mine</Button>
        {conflict.combinable && <Button onClick={choose("both")}>Keep both</Button>}
      </div>
      <p className="field-note">
        Your other changes are saved either way. To merge the two, edit below and keep yours.
      </p>
    </section>
  );
}
