import { CircleHelp } from "lucide-react";
import { Link } from "wouter";
import { roles } from "@/api/machines";
import type { Cluster, Machine, Member, Presence } from "@/api/types";
import { statuses } from "@/features/machines/display";
import { outcomes } from "@/features/runs/outcomes";
import { PanelNote } from "@/ui/Panel";
import { NoValue, Status, type StatusProps } from "@/ui/Status";
import { Cell, type Column, Table } from "@/ui/Table";
import { useMachinesIn } from "./useMachinesIn";

/** A member, with its record if that is assigned to the cluster. */
type Row = Member & { id: string; record?: Machine };

const presences: Record<Presence, StatusProps> = {
  yes: { label: "Listed", tone: "good" },
  no: { label: "Absent", tone: "bad" },
  unknown: { label: "Unknown", tone: "neutral", icon: CircleHelp, hint: "It could not be asked" },
  "n/a": { label: "n/a", tone: "neutral", hint: "Does not apply to this node" },
};

function health({ outcome, answered, ready, record }: Row): StatusProps {
  const odd = ["missing", "elsewhere", "stale"].includes(outcome) && outcomes.sync[outcome];
  if (odd) return odd;
  if (!answered) return { label: "No answer", tone: "bad" };
  return statuses[record?.status ?? (ready ? "ready" : "not_ready")];
}

function lastScan({ record }: Row): StatusProps {
  if (!record) return presences.unknown;
  if (!record.network) return { label: "Not scanned", tone: "neutral", hint: "In no network" };
  if (!record.last_probed) return { label: "Not scanned", tone: "neutral" };
  if (record.lifecycle === "unreachable") return { label: "Silent", tone: "bad" };
  if (record.lifecycle === "maintenance") return { label: "Maintenance", tone: "warning" };
  return { label: "Seen", tone: "good" };
}

function name({ machine, hostname, address }: Row) {
  const text = <strong>{hostname || address}</strong>;
  return (
    <Cell detail={hostname && <span className="mono">{address}</span>}>
      {machine ? <Link href={`/machines/${machine}`}>{text}</Link> : text}
    </Cell>
  );
}

const columns: Column<Row>[] = [
  { header: "Node", cell: name },
  { header: "Role", cell: ({ role }) => roles[role] || <NoValue /> },
  { header: "Health", cell: (row) => <Status {...health(row)} /> },
  { header: "Talos", cell: ({ talos_version }) => talos_version || <NoValue /> },
  { header: "Kubelet", cell: ({ kubelet_version }) => kubelet_version || <NoValue /> },
  { header: "Discovery", cell: ({ discovery }) => <Status {...presences[discovery]} /> },
  { header: "Kubernetes", cell: ({ kubernetes }) => <Status {...presences[kubernetes]} /> },
  { header: "etcd", cell: ({ etcd }) => <Status {...presences[etcd]} /> },
  { header: "Last scan", cell: (row) => <Status {...lastScan(row)} /> },
];

/** A row for each node, showing whether discovery, Kubernetes, etcd and the last scan list it. */
export function Members({ cluster: { id, members } }: { cluster: Cluster }) {
  const { data = [] } = useMachinesIn(id);
  if (!members?.length) return <PanelNote>Members are listed once a sync succeeds.</PanelNote>;

  const records = new Map(data.map((machine) => [machine.id, machine]));
  const rows = members.map((member, index) => ({
    ...member,
    id: String(index),
    record: records.get(member.machine),
  }));
  return <Table label="Members" columns={columns} rows={rows} />;
}
