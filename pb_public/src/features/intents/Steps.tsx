import { Circle, CircleCheck, CircleX, LoaderCircle, type LucideIcon } from "lucide-react";
import type { Intent, Progress, StepState } from "@/api/intents";
import { parseTime } from "@/lib/time";
import { Panel } from "@/ui/Panel";
import type { Tone } from "@/ui/Status";
import { progressOf } from "./states";

type Step = Pick<Progress, "id" | "title"> & Partial<Progress>;

const looks: Record<StepState, { label: string; tone: Tone; icon: LucideIcon }> = {
  pending: { label: "Not started", tone: "neutral", icon: Circle },
  running: { label: "Running", tone: "info", icon: LoaderCircle },
  done: { label: "Done", tone: "good", icon: CircleCheck },
  failed: { label: "Failed", tone: "bad", icon: CircleX },
};

function duration({ started, finished }: Step): string {
  if (!started || !finished) return "";
  const seconds = Math.round((parseTime(finished).getTime() - parseTime(started).getTime()) / 1000);
  if (seconds < 1) return "< 1 s";
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** The plan's steps, with how far each has come once a runner has started. */
export function Steps({ intent }: { intent: Intent }) {
  const steps: Step[] = (intent.steps?.length ? intent.steps : intent.plan?.steps) ?? [];
  if (steps.length === 0) return null;
  const progress = (
    <span className="muted" aria-live="polite">
      {progressOf(intent)}
    </span>
  );
  return (
    <Panel title="Steps" aside={progress}>
      <ol className="intent-list card">
        {steps.map((step) => {
          const { label, tone, icon: Icon } = looks[step.state ?? "pending"];
          const live = step.state === "running" && intent.state === "running";
          return (
            <li key={step.id} className="intent-step" data-tone={tone} data-state={step.state}>
              <Icon role="img" aria-label={label} className={live ? "spin" : undefined} />
              <div>
                {step.title}
                {step.message && <p className="muted">{step.message}</p>}
              </div>
              <span className="muted">{duration(step)}</span>
            </li>
          );
        })}
      </ol>
    </Panel>
  );
}
