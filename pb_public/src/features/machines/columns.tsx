import "./machines.css";
import { Link } from "wouter";
import { roles } from "@/api/machines";
import type { Machine } from "@/api/types";
import { Age } from "@/ui/Age";
import { Badge, NoValue, Status } from "@/ui/Status";
import { Cell, type Column } from "@/ui/Table";
import { lifecycles, statuses } from "./display";

const SHOWN_LABELS = 3;

function Name({ machine: { id, hostname, address, notes, labels } }: { machine: Machine }) {
  const pairs = Object.entries(labels ?? {}).map(([name, value]) => `${name}=${value}`);
  const more = pairs.length - SHOWN_LABELS;
  return (
    <>
      <Cell detail={hostname && <span className="mono">{address}</span>}>
        <Link href={`/machines/${id}`}>
          <strong className={hostname ? undefined : "mono"}>{hostname || address || id}</strong>
        </Link>
      </Cell>
      {pairs.length > 0 && (
        <div className="cell-detail">
          <span className="mono">{pairs.slice(0, SHOWN_LABELS).join(", ")}</span>
          {more > 0 && ` and ${more} more`}
        </div>
      )}
      {notes && <div className="cell-detail">{notes}</div>}
    </>
  );
}

function Identity({ machine: { serial, uuid, product, duplicate_uuid } }: { machine: Machine }) {
  if (!serial && !uuid) return <NoValue />;
  return (
    <>
      <Cell
        detail={
          <span className="mono machine-uuid" title={uuid}>
            <bdi dir="ltr">{uuid}</bdi>
          </span>
        }
      >
        <span className="mono" title={product}>
          {serial}
        </span>
      </Cell>
      {duplicate_uuid && <Badge tone="warning">Duplicate UUID</Badge>}
    </>
  );
}

/** The name of a network or cluster, which the user may not be allowed to see. */
export function Parent({ list, id, name }: { list: string; id: string; name?: string }) {
  if (!id) return <NoValue />;
  if (!name) return <span className="muted">Not shared with you</span>;
  return <Link href={`${list}/${id}`}>{name}</Link>;
}

// Never sort by a relation's name: the server would drop the machines whose relation is not shared.
export const machineColumns: Column<Machine>[] = [
  {
    header: "Machine",
    sort: "hostname",
    also: { header: "Address", sort: "address" },
    cell: (machine) => <Name machine={machine} />,
  },
  { header: "Serial and UUID", sort: "serial", cell: (machine) => <Identity machine={machine} /> },
  {
    header: "Network",
    cell: ({ network, expand }) => (
      <Parent list="/networks" id={network} name={expand?.network?.name} />
    ),
  },
  {
    header: "Cluster",
    cell: ({ cluster, role, expand }) => (
      <Cell detail={roles[role]}>
        <Parent list="/clusters" id={cluster} name={expand?.cluster?.name} />
      </Cell>
    ),
  },
  { header: "Status", sort: "status", cell: ({ status }) => <Status {...statuses[status]} /> },
  {
    header: "Lifecycle",
    sort: "lifecycle",
    cell: ({ lifecycle }) => <Status {...lifecycles[lifecycle]} />,
  },
  {
    header: "Talos",
    sort: "talos_version",
    cell: ({ talos_version }) => talos_version || <NoValue />,
  },
  { header: "Last seen", sort: "last_seen", cell: ({ last_seen }) => <Age time={last_seen} /> },
];
