import { LockOpen } from "lucide-react";
import { intentRequest, RequestDialog } from "../request/RequestDialog";
import { type Kind, oneNode, type Target, wholeCluster } from "./kind";

export const uncordon: Kind = {
  label: "Uncordon",
  icon: LockOpen,
  title: (cluster, machine) => `Uncordon ${machine || cluster}`,
  forMachine: { menu: "Uncordon", dialog: (machine) => <Uncordon {...oneNode(machine)} /> },
  forCluster: {
    menu: "Uncordon nodes",
    dialog: (cluster) => <Uncordon {...wholeCluster(cluster)} />,
  },
  repair: (node) => <Uncordon {...node} />,
};

function Uncordon({ name, ...target }: Target) {
  return (
    <RequestDialog
      title={target.machine ? `Uncordon ${name}` : `Uncordon the nodes of ${name}`}
      action="Request plan"
      request={() => intentRequest("uncordon", target, {})}
    >
      <p>
        Lets pods be scheduled again, whoever set the cordon. The plan lists what it would lift.
      </p>
    </RequestDialog>
  );
}
