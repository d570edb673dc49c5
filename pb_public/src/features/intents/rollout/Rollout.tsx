import "../upgrades.css";
import { CircleDashed, Undo2 } from "lucide-react";
import { Link } from "wouter";
import { canRequest } from "@/api/access";
import { roles } from "@/api/machines";
import type { Intent } from "@/api/types";
import { dotted, plural } from "@/lib/text";
import { useOpenDialog } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { Meter } from "@/ui/Meter";
import { Panel } from "@/ui/Panel";
import { Status, type StatusProps } from "@/ui/Status";
import { Cell, type Column, Table } from "@/ui/Table";
import { versionOf } from "../kinds/kind";
import { repairItems } from "../menus";
import { type Step, StepList, stepStatuses, stepsOf } from "../Steps";
import { progressOf } from "../states";
import { isClusterStep, type NodeRow, nodeRows } from "./nodeRows";
import { StepLine } from "./StepLine";

const nodeStatuses: Record<NodeRow["state"], StatusProps> = {
  ...stepStatuses,
  partly: { label: "Partly done", tone: "info", icon: CircleDashed },
  rolledBack: { label: "Rolled back", tone: "warning", icon: Undo2 },
};

const nameOf = ({ hostname, address }: NodeRow) => hostname || address;

function columnsOf(intent: Intent): Column<NodeRow>[] {
  const target = intent.kind === "upgrade_talos" ? versionOf(intent) : "";
  const change = ({ talos_version: from, state }: NodeRow) =>
    target && (from === target || state === "rolledBack" ? from : `${from} → ${target}`);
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
          <Status {...nodeStatuses[node.state]} />
        </Cell>
      ),
    },
    {
      header: "Steps",
      cell: ({ steps }) => <StepLine steps={steps} intent={intent} />,
    },
  ];
}

/** An intent that goes from node to node: a row for each, in order. */
export function Rollout({ intent }: { intent: Intent }) {
  const open = useOpenDialog();
  const steps = stepsOf(intent);
  if (!intent.plan || steps.length === 0) return null;

  const nodes = nodeRows(intent, steps);
  const shared = steps.filter(isClusterStep);
  const done = ({ state }: NodeRow | Step) => state === "done";
  const halted = intent.state === "paused" || intent.state === "failed";
  const repairable = halted && canRequest(intent.expand?.cluster?.access ?? "");
  const repairs = (node: NodeRow) => (
    <Menu
      label={`Repair ${nameOf(node)}`}
      items={repairItems(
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
            <StepLine steps={shared} intent={intent} />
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
          <StepList steps={steps} live={intent.state === "running"} />
        </div>
      </details>
    </Panel>
  );
}
