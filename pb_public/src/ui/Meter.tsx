import "./Meter.css";
import type { Tone } from "./Status";

export interface MeterPart {
  label: string;
  tone: Tone;
  value: number;
}

/** A bar of shares of a total. It only illustrates: give the figures in text beside it. */
export function Meter({ parts, total }: { parts: MeterPart[]; total: number }) {
  return (
    <div className="meter" aria-hidden>
      {parts.map(
        ({ label, tone, value }) =>
          value > 0 && (
            <span key={label} data-tone={tone} style={{ width: `${(100 * value) / total}%` }} />
          ),
      )}
    </div>
  );
}

/** Names the colours of a Meter. A part without a tone is its empty track. */
export function Legend({ parts }: { parts: { label: string; tone?: Tone }[] }) {
  return (
    <ul className="meter-legend">
      {parts.map(({ label, tone }) => (
        <li key={label}>
          <span data-tone={tone} />
          {label}
        </li>
      ))}
    </ul>
  );
}
