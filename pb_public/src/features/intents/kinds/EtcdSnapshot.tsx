import { DatabaseBackup } from "lucide-react";
import { TextField } from "@/ui/Form";
import { intentRequest, RequestDialog } from "../request/RequestDialog";
import { type Kind, type Target, wholeCluster } from "./kind";

export const etcdSnapshot: Kind = {
  label: "Snapshot etcd",
  icon: DatabaseBackup,
  title: (cluster) => `Snapshot the etcd of ${cluster}`,
  forCluster: {
    menu: "Snapshot etcd",
    dialog: (cluster) => <EtcdSnapshot {...wholeCluster(cluster)} />,
  },
};

function EtcdSnapshot({ name, cluster }: Target) {
  return (
    <RequestDialog
      title={`Snapshot the etcd of ${name}`}
      action="Request plan"
      request={({ keep }) => intentRequest("etcd_snapshot", { cluster }, { keep: Number(keep) })}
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
