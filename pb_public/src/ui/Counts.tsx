import "./Counts.css";
import type { Tone } from "./Status";

interface Count {
  label: string;
  count: number;
  /** Colours the count unless it is zero. */
  tone: Tone;
  hint?: string;
}

/** A row of figures, each under its label. */
export function Counts({ counts }: { counts: Count[] }) {
  return (
    <dl className="counts">
      {counts.map(({ label, count, tone, hint }) => (
        <div key={label} data-tone={count > 0 ? tone : undefined} title={hint}>
          <dt>{label}</dt>
          <dd>{count.toLocaleString("en")}</dd>
        </div>
      ))}
    </dl>
  );
}
