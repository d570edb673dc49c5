import type { Intent, PlanNode, Schemas } from "@/api/types";
import type { Step } from "../Steps";

/** One node and its steps in a rollout. */
export interface NodeRow extends PlanNode {
  id: string;
  steps: Step[];
  /** The step that runs, failed or is paused, if it is one of this node's. */
  current?: Step;
  state: Step["state"] | "partly" | "rolledBack";
}

export function hasAction(step: Step, ...actions: Schemas["StepAction"][]): boolean {
  return actions.some((action) => action === step.action);
}

/** These steps run for all nodes before the first is changed, and change nothing themselves. */
const isPreparation = (step: Step) => hasAction(step, "pull", "snapshot");

export const isCurrent = ({ state }: Step) => state !== "pending" && state !== "done";

/** Whether a step belongs to the whole cluster. A pause does, though it names the node before it. */
export const isClusterStep = (step: Step) => !step.machine || hasAction(step, "pause");

function stateOf(steps: Step[], rolledBack: boolean): NodeRow["state"] {
  if (steps.every(({ state }) => state === "done")) return "done";
  const changed = steps.some(
    (step) => step.state === "done" && !isPreparation(step) && !hasAction(step, "gate"),
  );
  if (changed) return "partly";
  return rolledBack ? "rolledBack" : "pending";
}

/** Groups the steps by node, in the order in which the nodes are changed. */
export function nodeRows({ plan, notes }: Intent, all: Step[]): NodeRow[] {
  const ordered = [...all.filter((step) => !isPreparation(step)), ...all];
  return [...new Set(ordered.map(({ machine }) => machine))].flatMap((id) => {
    const node = plan?.nodes?.find(({ machine }) => machine === id);
    if (!node) return [];
    const steps = all.filter((step) => step.machine === id && !isClusterStep(step));
    const current = steps.find(isCurrent);
    const state = stateOf(steps, Boolean(notes?.[`rolled_back:${id}`]));
    // A rollback pauses the intent at that node's gate. The row then says "Rolled back", not "Paused".
    const undone = state === "rolledBack" && current?.state === "paused";
    return { ...node, id, steps, current, state: undone ? state : (current?.state ?? state) };
  });
}
