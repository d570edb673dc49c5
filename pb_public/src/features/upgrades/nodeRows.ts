import type { Intent, PlanNode } from "@/api/intents";
import type { Step } from "@/features/intents/Steps";

/** A node's share of a rollout. */
export interface NodeRow extends PlanNode {
  id: string;
  steps: Step[];
  /** The step that runs, failed or is paused, if it is one of this node's. */
  current?: Step;
  state: Step["state"] | "partly" | "rolledBack";
}

/** These come for all nodes before the first one's turn, and change nothing that a node runs. */
const PREPARATIONS = ["pull", "snapshot"];

const isPreparation = ({ action }: Step) => PREPARATIONS.includes(action);

export const isCurrent = ({ state }: Step) => state !== "pending" && state !== "done";

/** A planned pause names the node that it follows, which is done by then. */
export const isShared = ({ machine, action }: Step) => !machine || action === "pause";

function stateOf(steps: Step[], rolledBack: boolean): NodeRow["state"] {
  if (steps.every(({ state }) => state === "done")) return "done";
  const changed = steps.some(
    (step) => step.state === "done" && !isPreparation(step) && step.action !== "gate",
  );
  if (changed) return "partly";
  return rolledBack ? "rolledBack" : "pending";
}

/** Groups the steps by node, in the order of the nodes' turns. */
export function nodeRows({ plan, notes }: Intent, all: Step[]): NodeRow[] {
  const turns = [...all.filter((step) => !isPreparation(step)), ...all];
  return [...new Set(turns.map(({ machine }) => machine))].flatMap((id) => {
    const node = plan?.nodes?.find(({ machine }) => machine === id);
    if (!node) return [];
    const steps = all.filter((step) => step.machine === id && !isShared(step));
    const current = steps.find(isCurrent);
    const state = stateOf(steps, Boolean(notes?.[`rolled_back:${id}`]));
    // The intent is paused at such a node's gate, which is not what has become of the node.
    const undone = state === "rolledBack" && current?.state === "paused";
    return { ...node, id, steps, current, state: undone ? state : (current?.state ?? state) };
  });
}
