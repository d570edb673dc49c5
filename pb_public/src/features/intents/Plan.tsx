import { Link } from "wouter";
import { roles } from "@/api/machines";
import type { Intent, Notice, Plan, PlanNode, Schemas } from "@/api/types";
import { Panel } from "@/ui/Panel";
import { Callout, NoValue } from "@/ui/Status";
import { Cell, type Column, Table } from "@/ui/Table";
import { Diff } from "./Diff";
import { AcceptRisk } from "./RequestAgain";

/** With more diffs than this, only the first starts unfolded. */
const UNFOLDED = 3;

/** The warning that a finished upgrade's own reminder replaces. */
const REMINDER: Schemas["NoticeCode"] = "other_tools";

const code = (text: string) => (text ? <span className="mono">{text}</span> : <NoValue />);

const columns: Column<PlanNode>[] = [
  {
    header: "Node",
    cell: ({ machine, hostname, address }) => (
      <Cell detail={hostname && address}>
        <Link href={`/machines/${machine}`}>
          <strong>{hostname || address}</strong>
        </Link>
      </Cell>
    ),
  },
  { header: "Role", cell: ({ role }) => roles[role] || <NoValue /> },
  { header: "Talos", cell: ({ talos_version }) => talos_version || <NoValue /> },
  { header: "Disk", cell: ({ disk }) => code(disk) },
  { header: "Serial", cell: ({ serial }) => code(serial) },
  { header: "UUID", cell: ({ uuid }) => code(uuid) },
];

function noticesOf({ plan }: Intent): Notice[] {
  // An older runner gives warnings without codes.
  const notices = plan?.notices ?? plan?.warnings?.map((message) => ({ code: "", message })) ?? [];
  return [...new Map(notices.map((notice) => [notice.message, notice])).values()];
}

/** The dangers that the request accepts, which whoever approves must see. */
export function AcceptedRisks({ intent }: { intent: Intent }) {
  const risks = noticesOf(intent).filter(({ accepted }) => accepted);
  if (risks.length === 0) return null;
  return (
    <Panel title="Accepted risks" aside={<span className="muted">The request accepts these.</span>}>
      {risks.map(({ code, message }) => (
        <Callout key={message} tone="bad">
          <code>{code}</code> {message}
        </Callout>
      ))}
    </Panel>
  );
}

export function Warnings({ intent }: { intent: Intent }) {
  const replaced = intent.state === "done" && REMINDER;
  const warnings = noticesOf(intent).filter(({ accepted, code }) => !accepted && code !== replaced);
  if (warnings.length === 0) return null;
  return (
    <Panel title="Warnings">
      {warnings.map((warning) => (
        <Callout key={warning.message} tone="warning">
          {warning.message}
          {warning === warnings.findLast(({ code }) => code === warning.code) && (
            <AcceptRisk intent={intent} risk={warning} all={warnings} />
          )}
        </Callout>
      ))}
    </Panel>
  );
}

/** The nodes that a plan touches, the images that they will run, and their config changes. */
export function PlanDetails({ plan }: { plan: Plan }) {
  const nodes = (plan.nodes ?? []).map((node) => ({ ...node, id: node.machine || node.address }));
  const uses = plan.images ?? [];
  const images = [...new Set(uses.map(({ image }) => image))];
  const diffs = plan.diffs ?? [];

  function nameOf({ machine }: { machine: string }): string {
    const node = nodes.find((candidate) => candidate.machine === machine);
    return node?.hostname || node?.address || machine;
  }

  return (
    <>
      {nodes.length > 0 && (
        <Panel title="Nodes">
          <Table<(typeof nodes)[number]> label="Nodes" columns={columns} rows={nodes} />
        </Panel>
      )}
      {images.length > 0 && (
        <Panel title="Images">
          <ul className="intent-list card">
            {images.map((image) => (
              <li key={image}>
                <code>{image}</code>
                <p className="muted">
                  {uses
                    .filter((use) => use.image === image)
                    .map(nameOf)
                    .join(", ")}
                </p>
              </li>
            ))}
          </ul>
        </Panel>
      )}
      {diffs.length > 0 && (
        <Panel title="Config changes" aside={<span className="muted">Secrets are masked.</span>}>
          {diffs.map((diff, index) => (
            <Diff
              key={diff.machine + diff.against}
              diff={diff}
              name={nameOf(diff)}
              open={index === 0 || diffs.length <= UNFOLDED}
            />
          ))}
        </Panel>
      )}
    </>
  );
}
