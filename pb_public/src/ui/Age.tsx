import "./Age.css";
import { Tooltip } from "radix-ui";
import { useState } from "react";
import type { Timestamp } from "@/api/types";
import { parseTime, useAge } from "@/lib/time";

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

/** A ticking relative time, with the exact one on hover and on keyboard focus. */
export function Age({ time }: { time: Timestamp }) {
  return time ? <KnownAge date={parseTime(time)} /> : <span className="muted">Never</span>;
}

function KnownAge({ date }: { date: Date }) {
  const [focused, setFocused] = useState(false);
  return (
    <Tooltip.Provider>
      {/* Browsers show a title on hover only, so the tooltip serves the keyboard. */}
      <Tooltip.Root open={focused}>
        <Tooltip.Trigger
          asChild
          tabIndex={0}
          onFocus={(event) => setFocused(event.currentTarget.matches(":focus-visible"))}
          onBlur={() => setFocused(false)}
        >
          <time dateTime={date.toISOString()} title={exact.format(date)}>
            {useAge(date)}
          </time>
        </Tooltip.Trigger>
        <Tooltip.Portal>
          <Tooltip.Content
            className="age-exact"
            sideOffset={6}
            collisionPadding={8}
            onEscapeKeyDown={() => setFocused(false)}
          >
            {exact.format(date)}
          </Tooltip.Content>
        </Tooltip.Portal>
      </Tooltip.Root>
    </Tooltip.Provider>
  );
}
