import { Bomb } from "lucide-react";
import { useState } from "react";
import type { Cluster } from "@/api/types";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { TextField } from "@/ui/Form";
import { Status } from "@/ui/Status";
import { intentRequest, RequestDialog } from "../request/RequestDialog";
import { type Kind, wholeCluster } from "./kind";

export const destroyCluster: Kind = {
  label: "Destroy cluster",
  icon: Bomb,
  title: (cluster) => `Destroy ${cluster}`,
  destroys: "Every node is reset. The cluster's workloads, data and etcd are erased for good.",
};

/** Asks for every node to be reset, or says which safeguards stand in the way. */
export function DestroyCluster({ cluster }: { cluster: Cluster }) {
  const [typed, setTyped] = useState("");
  const title = `Destroy ${cluster.name}?`;
  const deleting = cluster.status === "deleting";

  if (!deleting || cluster.protected) {
    return (
      <Dialog title={title} description="A cluster can be destroyed only once both of these hold.">
        <Condition met={deleting} label="Marked as deleting">
          An editor chooses Mark as deleting in the cluster's menu.
        </Condition>
        <Condition met={!cluster.protected} label="Not protected">
          Its owner lifts the protection under Safeguards.
        </Condition>
        <DialogActions closeLabel="Close" />
      </Dialog>
    );
  }

  return (
    <RequestDialog
      title={title}
      action="Destroy cluster"
      danger
      disabled={typed !== cluster.name}
      request={() => intentRequest("destroy_cluster", wholeCluster(cluster), { confirm: typed })}
    >
      <ul className="consequences">
        <li>Every node is reset, and returns to maintenance mode.</li>
        <li>The cluster's workloads, data and etcd are erased for good.</li>
      </ul>
      <TextField
        label={`Type ${cluster.name} to confirm`}
        name="confirm"
        mono
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
    </RequestDialog>
  );
}

function Condition({ met, label, children }: { met: boolean; label: string; children: string }) {
  return (
    <div>
      <Status tone={met ? "good" : "bad"} label={label} />
      <p className="muted">{met ? "Done." : `Not yet. ${children}`}</p>
    </div>
  );
}
