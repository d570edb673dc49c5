import {
  Ban,
  CirclePause,
  CirclePlay,
  Clock,
  Hourglass,
  OctagonX,
  Stamp,
  ThumbsUp,
} from "lucide-react";
import { type Intent, type IntentState, isOpen } from "@/api/intents";
import type { StatusProps } from "@/ui/Status";
import { intentTitle } from "./kinds";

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

const waiting: StatusProps = {
  label: "Waiting",
  tone: "neutral",
  icon: Hourglass,
  hint: "An earlier intent must be done first",
};

export function isBlocked({ state, plan }: Intent): boolean {
  return (state === "pending" || state === "planned") && Boolean(plan?.blockers?.length);
}

export function statusOfIntent(intent: Intent): StatusProps {
  if (intent.waiting) return waiting;
  return isBlocked(intent) ? blocked : states[intent.state];
}

function waitsFor({ expand }: Intent): string {
  const [first, ...others] = expand?.after?.filter(isOpen) ?? [];
  if (!first) return "";
  return `Waits for “${intentTitle(first)}”${others.length > 0 ? ` and ${others.length} more` : ""}`;
}

/** "3 of 7 steps done" while an intent is under way or stuck, or what it waits for; otherwise "". */
export function progressOf(intent: Intent): string {
  const { state, steps } = intent;
  if (intent.waiting) return waitsFor(intent);
  if (!steps?.length || state === "done") return "";
  return `${steps.filter((step) => step.state === "done").length} of ${steps.length} steps done`;
}
