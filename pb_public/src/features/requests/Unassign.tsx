import { useState } from "react";
import { canRequest } from "@/api/access";
import type { Machine } from "@/api/types";
import { machineName } from "@/features/machines/display";
import { TextField } from "@/ui/Form";
import { Option } from "@/ui/Options";
import { Callout } from "@/ui/Status";
import { given, MoreOptions, RequestDialog } from "./RequestDialog";
import { EvictBarePods } from "./rolloutFields";

/** Whether the machine is a member that the user may file intents about. */
export function canChangeMember({ status, cluster_access }: Machine): boolean {
  return (status === "ready" || status === "not_ready") && canRequest(cluster_access);
}

const consequences = {
  alive: [
    "Its pods are drained, and a control plane leaves etcd.",
    "Its config and data are wiped. Talos stays on the disk, and boots into maintenance mode.",
  ],
  dead: [
    "Its Kubernetes Node and any etcd member are removed through the other nodes.",
    "The machine is not touched, so its disk still holds the cluster's secrets.",
  ],
};

/** Asks for a member to be taken out of its cluster. */
export function Unassign({ machine }: { machine: Machine }) {
  const [dead, setDead] = useState(false);
  const silent = machine.lifecycle === "unreachable";
  return (
    <RequestDialog
      title={`Unassign ${machineName(machine)}?`}
      action="Unassign"
      danger
      request={({ evict_bare_pods, drain_timeout }) => ({
        kind: "remove_node",
        cluster: machine.cluster,
        machine: machine.id,
        params: given({ dead, evict_bare_pods: Boolean(evict_bare_pods), drain_timeout }),
      })}
    >
      {silent && (
        <Callout tone="warning">
          This machine has stopped answering. Bring it back first, or remove it as dead.
        </Callout>
      )}
      {(silent || machine.status === "not_ready") && (
        <Option
          label="Remove it as dead"
          hint="For a machine that does not answer, and will not come back."
          checked={dead}
          onChange={(event) => setDead(event.target.checked)}
        />
      )}
      <ul className="consequences">
        {consequences[dead ? "dead" : "alive"].map((consequence) => (
          <li key={consequence}>{consequence}</li>
        ))}
      </ul>
      <p className="muted">To change only the record and leave the node alone, use Release.</p>
      {!dead && (
        <MoreOptions>
          <EvictBarePods />
          <TextField label="Drain timeout" name="drain_timeout" mono optional placeholder="10m" />
        </MoreOptions>
      )}
    </RequestDialog>
  );
}
