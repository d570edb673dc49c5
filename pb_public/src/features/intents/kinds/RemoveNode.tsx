import { PackageMinus } from "lucide-react";
import { useState } from "react";
import { machineName } from "@/api/machines";
import type { Machine } from "@/api/types";
import { TextField } from "@/ui/Form";
import { Option } from "@/ui/Options";
import { Callout } from "@/ui/Status";
import { intentRequest, MoreOptions, RequestDialog } from "../request/RequestDialog";
import { EvictBarePods } from "../request/rolloutFields";
import { type Kind, oneNode } from "./kind";

export const removeNode: Kind = {
  label: "Remove node",
  icon: PackageMinus,
  title: (cluster, machine) => `Remove ${machine || "a node"} from ${cluster}`,
  destroys: "The node leaves the cluster, and the data that it holds is lost to it for good.",
  forMachine: { menu: "Unassign", dialog: (machine) => <Unassign machine={machine} /> },
};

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
function Unassign({ machine }: { machine: Machine }) {
  const [dead, setDead] = useState(false);
  const silent = machine.lifecycle === "unreachable";
  return (
    <RequestDialog
      title={`Unassign ${machineName(machine)}?`}
      action="Unassign"
      danger
      request={({ evict_bare_pods, drain_timeout }) =>
        intentRequest("remove_node", oneNode(machine), {
          dead,
          evict_bare_pods: Boolean(evict_bare_pods),
          drain_timeout,
        })
      }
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
