import { Ban, CirclePause, CirclePlay, Clock, OctagonX, Stamp, ThumbsUp } from "lucide-react";
import type { Intent, IntentState } from "@/api/intents";
import type { StatusProps } from "@/ui/Status";

export const states: Record<IntentState, StatusProps> = {
  pending: { label: "Pending", tone: "neutral", icon: Clock, hint: "No runner has planned it yet" },
  planned: { label: "Needs approval", tone: "warning", icon: Stamp },
  approved: { label: "Approved", tone: "info", icon: ThumbsUp, hint: "Waiting for a runner" },
  running: { label: "Running", tone: "info", icon: CirclePlay },
  paused: { label: "Paused", tone: "warning", icon: CirclePause },
  done: { label: "Done", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
  cancelled: { label: "Cancelled", tone: "neutral", icon: Ban },
};

const blocked: StatusProps = { label: "Blocked", tone: "bad", icon: OctagonX };

export function isBlocked({ state, plan }: Intent): boolean {
  return (state === "pending" || state === "planned") && Boolean(plan?.blockers?.length);
}

export function statusOfIntent(intent: Intent): StatusProps {
  return isBlocked(intent) ? blocked : states[intent.state];
}

/** "3 of 7 steps done" while an intent is under way or stuck; otherwise "". */
export function progressOf({ state, steps }: Intent): string {
  if (!steps?.length || state === "done") return "";
  return `${steps.filter((step) => step.state === "done").length} of ${steps.length} steps done`;
}
