import { useSyncExternalStore } from "react";
import type { Timestamp } from "@/api/types";

export const DAY_MS = 86_400_000;

const units: [Intl.RelativeTimeFormatUnit, number][] = [
  ["year", 365 * DAY_MS],
  ["month", 30 * DAY_MS],
  ["day", DAY_MS],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
];
const relative = new Intl.RelativeTimeFormat("en");

export function parseTime(time: Timestamp): Date {
  return new Date(time.replace(" ", "T"));
}

function describeAge(date: Date): string {
  const offset = date.getTime() - Date.now();
  const unit = units.find(([, size]) => Math.abs(offset) >= size);
  if (!unit || Math.abs(offset) < 10_000) return "just now";
  return relative.format(Math.trunc(offset / unit[1]), unit[0]);
}

const listeners = new Set<() => void>();
setInterval(() => {
  for (const listener of listeners) listener();
}, 5000);

function onTick(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** "3 minutes ago" or "in 2 days". One timer serves all, and only a new text renders. */
export function useAge(date: Date): string {
  return useSyncExternalStore(onTick, () => describeAge(date));
}
