import type { Cluster } from "@/api/types";
import { Age } from "@/ui/Age";
import { TextField } from "@/ui/Form";
import type { Target } from "./Repairs";
import { given, RequestDialog } from "./RequestDialog";

export function EtcdSnapshot({ name, cluster }: Target) {
  return (
    <RequestDialog
      title={`Snapshot the etcd of ${name}`}
      action="Request plan"
      request={({ keep }) => ({
        kind: "etcd_snapshot",
        cluster,
        params: given({ keep: Number(keep) }),
      })}
    >
      <p>
        The runner verifies the snapshot's checksum and keeps the file. It holds the cluster's
        Secrets, so it never reaches this server.
      </p>
      <TextField
        label="Snapshots to keep"
        name="keep"
        type="number"
        min={1}
        optional
        hint="Older ones of this cluster are deleted. Left empty, the runner's setting applies."
      />
    </RequestDialog>
  );
}

export function RenewTalosconfig({
  cluster: { id, name, credential_expires },
}: {
  cluster: Cluster;
}) {
  return (
    <RequestDialog
      title={`Renew the talosconfig of ${name}`}
      action="Request plan"
      request={({ days }) => ({
        kind: "renew_talosconfig",
        cluster: id,
        params: given({ days: Number(days) }),
      })}
    >
      <p>
        The cluster issues this server a new certificate with the same role.{" "}
        {credential_expires && (
          <>
            The present one's expiry: <Age time={credential_expires} />.
          </>
        )}
      </p>
      <TextField
        label="Days of validity"
        name="days"
        type="number"
        min={1}
        max={3650}
        optional
        placeholder="365"
      />
    </RequestDialog>
  );
}
