import { Clock, Flag } from "lucide-react";
import { Link } from "wouter";
import type { Cluster } from "@/api/types";
import { MachineCount } from "@/features/machines/MachineCount";
import { RunActivity } from "@/features/runs/RunDialog";
import { plural } from "@/lib/text";
import { DAY_MS, parseTime } from "@/lib/time";
import { Age } from "@/ui/Age";
import { TextButton } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Badge, NoValue, Status, type StatusProps } from "@/ui/Status";
import { Cell, type Column } from "@/ui/Table";
import { LastSyncDialog } from "./ClusterActions";
import { TalosVersions } from "./VersionCounts";

const EXPIRY_WARNING_MS = 30 * DAY_MS;

export const clusterStatuses: Record<Cluster["status"], StatusProps> = {
  pending: { label: "Pending", tone: "info", icon: Clock, hint: "Not synced yet" },
  ready: { label: "Ready", tone: "good", hint: "Every member is reachable and Ready" },
  degraded: { label: "Degraded", tone: "warning", hint: "Not every member is reachable and Ready" },
  deleting: { label: "Deleting", tone: "neutral", icon: Flag, hint: "Marked as being torn down" },
};

function Health({ cluster }: { cluster: Cluster }) {
  const open = useOpenDialog();
  const findings = cluster.findings?.length ?? 0;
  return (
    <>
      <Cell detail={<span title={cluster.connection_error}>{cluster.connection_error}</span>}>
        <Status {...clusterStatuses[cluster.status]} />
      </Cell>
      {findings > 0 && (
        <TextButton onClick={() => open(<LastSyncDialog cluster={cluster} />)}>
          {plural(findings, "finding")}
        </TextButton>
      )}
    </>
  );
}

/** The role of a cluster's certificate, and when it expires. */
export function Credential({ cluster }: { cluster: Cluster }) {
  if (!cluster.has_talosconfig) return <Status tone="warning" label="No talosconfig" />;
  const left = parseTime(cluster.credential_expires).getTime() - Date.now();
  const expiry = (
    <>
      {left > 0 ? "Expires" : "Expired"} <Age time={cluster.credential_expires} />
    </>
  );
  const tone = left > 0 ? "warning" : "bad";
  return (
    <Cell detail={left < EXPIRY_WARNING_MS ? <Badge tone={tone}>{expiry}</Badge> : expiry}>
      <span className="mono">{cluster.credential_role}</span>
    </Cell>
  );
}

/** The columns for a page of clusters. */
export function clusterColumns(clusters: Cluster[]): Column<Cluster>[] {
  return [
    {
      header: "Cluster",
      sort: "name",
      cell: ({ id, name, description, site }) => (
        <Cell detail={description}>
          <Link href={`/clusters/${id}`}>
            <strong>{name}</strong>
          </Link>{" "}
          {site && <Badge>Site: {site}</Badge>}
        </Cell>
      ),
    },
    { header: "Status", sort: "status", cell: (cluster) => <Health cluster={cluster} /> },
    {
      header: "Machines",
      cell: ({ id, connection_error }) => (
        <MachineCount by="cluster" id={id} among={clusters} unread={connection_error !== ""} />
      ),
    },
    {
      header: "Talos",
      sort: "talos_version",
      cell: (cluster) => <TalosVersions cluster={cluster} />,
    },
    {
      header: "Kubernetes",
      sort: "kubernetes_version",
      cell: ({ kubernetes_version }) => kubernetes_version || <NoValue />,
    },
    {
      header: "Credential",
      sort: "credential_expires",
      cell: (cluster) => <Credential cluster={cluster} />,
    },
    {
      header: "Last synced",
      sort: "last_synced",
      cell: (cluster) => (
        <RunActivity kind="sync" target={cluster}>
          <Age time={cluster.last_synced} />
        </RunActivity>
      ),
    },
  ];
}
