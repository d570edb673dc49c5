import type { IntentParams } from "@/api/intents";
import { Panel } from "@/ui/Panel";

function text(value: unknown): string {
  if (Array.isArray(value)) return value.map(text).join("\n");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object" || value === null) return String(value);
  return Object.entries(value)
    .map(([name, part]) => `${name}: ${text(part)}`)
    .join(", ");
}

/** What was asked for, as the request gave it. */
export function Params({ params }: { params: IntentParams | null }) {
  const entries = Object.entries(params ?? {});
  if (entries.length === 0) return null;
  return (
    <Panel title="Request">
      <dl className="intent-list card">
        {entries.map(([name, value]) => (
          <div key={name} className="intent-param">
            <dt className="muted">{name.replaceAll("_", " ")}</dt>
            <dd className="mono">{text(value)}</dd>
          </div>
        ))}
      </dl>
    </Panel>
  );
}
