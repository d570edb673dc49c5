import { refresh, route } from "./client";
import type { Intent } from "./types";

/** Matches the intents that still hold their machines. A failed one does, as it can be retried. */
export const OPEN_INTENTS = "state != 'done' && state != 'cancelled'";

export function isOpen({ state }: Intent): boolean {
  return state !== "done" && state !== "cancelled";
}

/** Approves, cancels, pauses or retries. It refetches after a refusal too, since the page is then out of date. */
export function decide(id: string, decision: keyof Intent["may"], body: object = {}) {
  return route<Intent>(`/intents/${id}/${decision}`, { method: "POST", body }).finally(() =>
    refresh(["intents", "machines"]),
  );
}
