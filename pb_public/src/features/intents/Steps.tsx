import { Circle, CircleCheck, CirclePause, CircleX, LoaderCircle, Unplug } from "lucide-react";
import type { Intent, PlanStep, Progress } from "@/api/types";
import { parseTime } from "@/lib/time";
import { Panel } from "@/ui/Panel";
import type { StatusProps } from "@/ui/Status";
import { isAbandoned, progressOf } from "./states";

export const stepStatuses = {
  pending: { label: "Not started", tone: "neutral", icon: Circle },
  running: { label: "Running", tone: "info", icon: LoaderCircle },
  interrupted: { label: "Interrupted", tone: "warning", icon: Unplug },
  paused: { label: "Paused", tone: "warning", icon: CirclePause },
  done: { label: "Done", tone: "good", icon: CircleCheck },
  failed: { label: "Failed", tone: "bad", icon: CircleX },
} satisfies Record<string, StatusProps>;

/** A step of the plan, and how far it has come. */
export interface Step
  extends PlanStep,
    Partial<Pick<Progress, "message" | "started" | "finished">> {
  state: keyof typeof stepStatuses;
}

export function stepsOf(intent: Intent): Step[] {
  const { plan, steps, state } = intent;
  const progress = new Map(steps?.map((step) => [step.id, step]));
  const all = (plan?.steps ?? []).map(
    (step): Step => ({ ...step, state: "pending", ...progress.get(step.id) }),
  );
  // The server records the step at which an intent paused as merely pending.
  const next = all.find((step) => step.state !== "done");
  if (next && state === "paused") next.state = "paused";
  if (next?.state === "running" && isAbandoned(intent)) next.state = "interrupted";
  return all;
}

export function duration({ started, finished }: Pick<Step, "started" | "finished">): string {
  if (!started || !finished) return "";
  const seconds = Math.round((parseTime(finished).getTime() - parseTime(started).getTime()) / 1000);
  if (seconds < 1) return "< 1 s";
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** `live` means that the intent is running. A step can still read as running when it is not. */
export function StepIcon({ step: { state }, live }: { step: Step; live: boolean }) {
  const { label, icon: Icon } = stepStatuses[state];
  return (
    <Icon
      role="img"
      aria-label={label}
      className={live && state === "running" ? "spin" : undefined}
    />
  );
}

export function StepList({ steps, live }: { steps: Step[]; live: boolean }) {
  return (
    <ol className="intent-list card">
      {steps.map((step) => (
        <li
          key={step.id}
          className="intent-step"
          data-tone={stepStatuses[step.state].tone}
          data-state={step.state}
        >
          <StepIcon step={step} live={live} />
          <div>
            {step.title}
            {step.message && <p className="muted">{step.message}</p>}
          </div>
          <span className="muted">{duration(step)}</span>
        </li>
      ))}
    </ol>
  );
}

/** The plan's steps, with how far each has come once a runner has started. */
export function Steps({ intent }: { intent: Intent }) {
  const steps = stepsOf(intent);
  if (steps.length === 0) return null;
  const progress = (
    <span className="muted" aria-live="polite">
      {progressOf(intent)}
    </span>
  );
  return (
    <Panel title="Steps" aside={progress}>
      <StepList steps={steps} live={intent.state === "running"} />
    </Panel>
  );
}
