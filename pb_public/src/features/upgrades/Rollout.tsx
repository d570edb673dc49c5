import "./upgrades.css";
import { CircleDashed } from "lucide-react";
import { Link } from "wouter";
import { canEdit } from "@/api/access";
import type { Intent } from "@/api/intents";
import { versionOf } from "@/features/intents/kinds";
import { type Step, StepIcon, StepList, stepLooks, stepsOf } from "@/features/intents/Steps";
import { progressOf } from "@/features/intents/states";
import { dotted } from "@/features/machine/parts";
import { roles } from "@/features/machines/display";
import { plural } from "@/lib/text";
import { useOpenDialog } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { Meter } from "@/ui/Meter";
import { Panel } from "@/ui/Panel";
import { Status, type StatusProps } from "@/ui/Status";
import { Cell, type Column, Table } from "@/ui/Table";
import { isCurrent, isShared, type NodeRow, nodeRows } from "./nodeRows";
import { repairsOf } from "./repairItems";

const nodeLooks: Record<NodeRow["state"], StatusProps> = {
  ...stepLooks,
  partly: { label: "Partly done", tone: "info", icon: CircleDashed },
};

/** Short names for the actions that do not read well as they are. */
const actions: Record<string, string> = {
  apiserver: "API server",
  proxy: "kube-proxy",
};

const nameOf = ({ hostname, address }: NodeRow) => hostname || address;

/** Steps in a line, and beneath it what the current one says. */
function Trail({ steps, live }: { steps: Step[]; live: boolean }) {
  const current = steps.find(isCurrent);
  return (
    <>
      <ol className="rollout-trail">
        {steps.map((step) => (
          <li
            key={step.id}
            data-tone={stepLooks[step.state].tone}
            data-state={step.state}
            title={step.title}
          >
            <StepIcon step={step} live={live} />
            {actions[step.action] ?? step.action.replaceAll("_", " ")}
          </li>
        ))}
      </ol>
      {current && <p className="cell-detail">{current.message || current.title}</p>}
    </>
  );
}

function columnsOf(intent: Intent): Column<NodeRow>[] {
  const target = intent.kind === "upgrade_talos" ? versionOf(intent) : "";
  const change = ({ talos_version: from }: NodeRow) =>
    target && (from === target ? from : `${from} → ${target}`);
  return [
    {
      header: "Node",
      cell: (node) => (
        <Cell detail={dotted(roles[node.role], node.hostname && node.address)}>
          <Link href={`/machines/${node.machine}`}>
            <strong>{nameOf(node)}</strong>
          </Link>
        </Cell>
      ),
    },
    {
      header: "State",
      cell: (node) => (
        <Cell detail={change(node)}>
          <Status {...nodeLooks[node.state]} />
        </Cell>
      ),
    },
    {
      header: "Steps",
      cell: ({ steps }) => <Trail steps={steps} live={intent.state === "running"} />,
    },
  ];
}

/** An intent that goes from node to node: a row for each, in the order of their turns. */
export function Rollout({ intent }: { intent: Intent }) {
  const open = useOpenDialog();
  const steps = stepsOf(intent);
  if (!intent.plan || steps.length === 0) return null;

  const nodes = nodeRows(intent.plan, steps);
  const shared = steps.filter(isShared);
  const done = ({ state }: NodeRow | Step) => state === "done";
  const live = intent.state === "running";
  const halted = intent.state === "paused" || intent.state === "failed";
  const repairable = halted && canEdit(intent.expand?.cluster?.access ?? "");
  const repairs = (node: NodeRow) => (
    <Menu
      label={`Repair ${nameOf(node)}`}
      items={repairsOf(
        { name: nameOf(node), cluster: intent.cluster, machine: node.machine },
        open,
      )}
    />
  );
  const progress = (
    <span className="muted" aria-live="polite">
      {dotted(
        `${nodes.filter(done).length} of ${plural(nodes.length, "node")} done`,
        progressOf(intent),
      )}
    </span>
  );

  return (
    <Panel title="Rollout" aside={progress}>
      <Meter
        total={steps.length}
        parts={[{ label: "Done", tone: "good", value: steps.filter(done).length }]}
      />
      {shared.length > 0 && (
        <div className="rollout-shared card">
          <strong>Whole cluster</strong>
          <div>
            <Trail steps={shared} live={live} />
          </div>
        </div>
      )}
      {nodes.length > 0 && (
        <div className="rollout-nodes">
          <Table
            label="Rollout"
            columns={columnsOf(intent)}
            rows={nodes}
            actions={repairable ? repairs : undefined}
          />
        </div>
      )}
      <details className="request-more">
        <summary>Every step, in order</summary>
        <div className="stack">
          <StepList steps={steps} live={live} />
        </div>
      </details>
    </Panel>
  );
}
