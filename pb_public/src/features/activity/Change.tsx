import { words } from "@/lib/text";
import { NoValue } from "@/ui/Status";

/** An event's `before` or `after` as named values. A plain value gets the name "value". */
function valuesOf(side: unknown): Record<string, unknown> {
  if (side === null || side === undefined) return {};
  return typeof side === "object" && !Array.isArray(side) ? { ...side } : { value: side };
}

function text(value: unknown): string {
  if (value === null || value === undefined) return "";
  if (Array.isArray(value)) return value.map(text).join(", ");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

interface ChangeProps {
  before: unknown;
  after: unknown;
  /** By id. */
  names: Map<string, string>;
}

/** The values that an event changed, folded away. Nothing, if it changed none. */
export function Change(props: ChangeProps) {
  const before = valuesOf(props.before);
  const after = valuesOf(props.after);
  const changed = Object.keys({ ...before, ...after }).filter(
    (field) => text(before[field]) !== text(after[field]),
  );
  if (changed.length === 0) return null;

  const named = (value: unknown) => props.names.get(text(value)) ?? value;
  const show = (value: unknown) => text([value].flat().map(named)) || <NoValue />;
  return (
    <details className="activity-change">
      <summary>Before and after</summary>
      <table>
        <thead>
          <tr>
            <th scope="col">Field</th>
            <th scope="col">Before</th>
            <th scope="col">After</th>
          </tr>
        </thead>
        <tbody>
          {changed.map((field) => (
            <tr key={field}>
              <th scope="row">{words(field)}</th>
              <td className="mono">{show(before[field])}</td>
              <td className="mono">{show(after[field])}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </details>
  );
}
