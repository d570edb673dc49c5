import type { Intent, Schemas } from "@/api/types";
import { words } from "@/lib/text";
import { type Step, StepIcon, stepStatuses } from "../Steps";
import { hasAction, isCurrent } from "./nodeRows";

/** Names the actions that do not read well as they are. */
const actions: Record<string, string> = {
  apiserver: "API server",
  proxy: "kube-proxy",
} satisfies Partial<Record<Schemas["StepAction"], string>>;

/** Groups a Kubernetes upgrade's steps by release. Each has a gate, which shows only while it waits. */
function byRelease(all: Step[]): [string, Step[]][] {
  const steps = all.filter((step) => !hasAction(step, "gate") || isCurrent(step));
  const lines = new Map<string, Step[]>();
  let release = "";
  for (const [index, step] of steps.entries()) {
    release = steps.slice(index).find(({ args }) => args?.version)?.args?.version ?? release;
    lines.set(release, [...(lines.get(release) ?? []), step]);
  }
  return [...lines];
}

/** Steps in a line, and beneath it what the current one says. */
export function StepLine({ steps, intent }: { steps: Step[]; intent: Intent }) {
  const lines = intent.kind === "upgrade_kubernetes" ? byRelease(steps) : [["", steps] as const];
  const current = steps.find(isCurrent);
  return (
    <>
      {lines.map(([release, line]) => (
        <div key={release} className="rollout-release">
          {release && <span className="mono muted">{release}</span>}
          <ol className="rollout-trail">
            {line.map((step) => (
              <li
                key={step.id}
                data-tone={stepStatuses[step.state].tone}
                data-state={step.state}
                title={step.title}
              >
                <StepIcon step={step} live={intent.state === "running"} />
                {actions[step.action] ?? words(step.action)}
              </li>
            ))}
          </ol>
        </div>
      ))}
      {current && <p className="cell-detail">{current.message || current.title}</p>}
    </>
  );
}
