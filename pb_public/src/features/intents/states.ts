import {
  Ban,
  CirclePause,
  CirclePlay,
  Clock,
  Hourglass,
  OctagonX,
  Stamp,
  ThumbsUp,
  Unplug,
} from "lucide-react";
import { isOpen } from "@/api/intents";
import type { Intent, IntentState, WaitingReason } from "@/api/types";
import type { StatusProps } from "@/ui/Status";
import { intentTitle } from "./kinds";

export const states: Record<IntentState, StatusProps> = {
  pending: { label: "Pending", tone: "neutral", icon: Clock },
  planned: { label: "Needs approval", tone: "warning", icon: Stamp },
  approved: { label: "Approved", tone: "info", icon: ThumbsUp },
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

const abandoned: StatusProps = { label: "No runner", tone: "bad", icon: Unplug };

type WaitingCodes = WaitingReason["code"][];

const RUNNER_PROBLEMS: WaitingCodes = [
  "no_runner",
  "runner_gone",
  "credential_refused",
  "runner_trouble",
];

/** The state's label already says these. */
const SAID_BY_STATE: WaitingCodes = ["approval", "blocked", "decision"];

/** Whether nothing will happen until someone starts or fixes a runner. */
export function needsRunner({ code }: WaitingReason): boolean {
  return RUNNER_PROBLEMS.includes(code);
}

/** Whether it is recorded as running, though no runner is at work on it. */
export function isAbandoned({ state, waiting_reason }: Intent): boolean {
  return state === "running" && Boolean(waiting_reason);
}

export function isBlocked({ state, plan }: Intent): boolean {
  return (state === "pending" || state === "planned") && Boolean(plan?.blockers?.length);
}

export function statusOfIntent(intent: Intent): StatusProps {
  if (intent.waiting) return waiting;
  if (isAbandoned(intent)) return abandoned;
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

/** The text beside the state in a list: the progress, and what the intent waits for. */
export function detailOf(intent: Intent): string {
  const reason = intent.waiting_reason;
  const redundant = reason && SAID_BY_STATE.includes(reason.code) && !reason.intent;
  const words = intent.waiting || redundant ? "" : reason?.message;
  return [progressOf(intent), words].filter(Boolean).join(". ");
}
