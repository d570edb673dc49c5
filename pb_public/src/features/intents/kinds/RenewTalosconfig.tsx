import { KeyRound } from "lucide-react";
import type { Cluster } from "@/api/types";
import { Age } from "@/ui/Age";
import { TextField } from "@/ui/Form";
import { intentRequest, RequestDialog } from "../request/RequestDialog";
import type { Kind } from "./kind";

export const renewTalosconfig: Kind = {
  label: "Renew talosconfig",
  icon: KeyRound,
  title: (cluster) => `Renew the talosconfig of ${cluster}`,
  forCluster: {
    menu: "Renew talosconfig",
    when: (cluster) => cluster.has_talosconfig,
    dialog: (cluster) => <RenewTalosconfig cluster={cluster} />,
  },
};

function RenewTalosconfig({ cluster }: { cluster: Cluster }) {
  const { id, name, credential_expires } = cluster;
  return (
    <RequestDialog
      title={`Renew the talosconfig of ${name}`}
      action="Request plan"
      request={({ days }) =>
        intentRequest("renew_talosconfig", { cluster: id }, { days: Number(days) })
      }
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
