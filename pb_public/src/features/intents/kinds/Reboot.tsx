import { Power } from "lucide-react";
import { Option } from "@/ui/Options";
import { intentRequest, RequestDialog } from "../request/RequestDialog";
import { RestartOptions } from "../request/RestartOptions";
import { rolloutParams } from "../request/rolloutFields";
import { type Kind, oneNode, type Target, wholeCluster } from "./kind";

export const reboot: Kind = {
  label: "Reboot",
  icon: Power,
  title: (cluster, machine) => `Reboot ${machine || cluster}`,
  rolls: true,
  forMachine: { menu: "Reboot", dialog: (machine) => <Reboot {...oneNode(machine)} /> },
  forCluster: {
    menu: "Rolling reboot",
    dialog: (cluster) => <Reboot {...wholeCluster(cluster)} />,
  },
  repair: (node) => <Reboot {...node} />,
};

function Reboot({ name, ...target }: Target) {
  return (
    <RequestDialog
      title={target.machine ? `Reboot ${name}` : `Reboot every node of ${name}`}
      action="Request plan"
      request={(values) =>
        intentRequest("reboot", target, {
          powercycle: Boolean(values.powercycle),
          ...rolloutParams(values),
        })
      }
    >
      <p>
        {target.machine
          ? "It is drained, rebooted and uncordoned, if the rest of the cluster is healthy and etcd can spare it."
          : "One node at a time is drained, rebooted and uncordoned. The next waits until the cluster is healthy again."}
      </p>
      <Option
        name="powercycle"
        label="Power cycle"
        hint="Restarts through the firmware, for a node that hangs on an ordinary reboot."
      />
      <RestartOptions {...target} />
    </RequestDialog>
  );
}
