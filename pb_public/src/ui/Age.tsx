import type { Timestamp } from "@/api/types";
import { parseTime, useAge } from "@/lib/time";

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

/** A ticking relative time, with the exact one on hover. */
export function Age({ time }: { time: Timestamp }) {
  return time ? <KnownAge date={parseTime(time)} /> : <span className="muted">Never</span>;
}

function KnownAge({ date }: { date: Date }) {
  return (
    <time dateTime={date.toISOString()} title={exact.format(date)}>
      {useAge(date)}
    </time>
  );
}
