import { SquareTerminal } from "lucide-react";
import { canChangeMember } from "@/api/access";
import { intentRequest, MoreOptions, RequestDialog } from "../request/RequestDialog";
import { TimeoutFields, timeoutParams } from "../request/rolloutFields";
import { type Kind, oneNode, type Target, wholeCluster } from "./kind";

export const runHook: Kind = {
  label: "Run hook",
  icon: SquareTerminal,
  title: (cluster, machine) => `Run the after-node hook on ${machine || cluster}`,
  rolls: true,
  forMachine: {
    menu: "Run after-node hook",
    when: (machine) =>
      canChangeMember(machine) && Boolean(machine.expand?.cluster?.after_node_hook),
    dialog: (machine) => <RunHook {...oneNode(machine)} />,
  },
  forCluster: {
    menu: "Run after-node hook",
    when: (cluster) => Boolean(cluster.after_node_hook),
    dialog: (cluster) => <RunHook {...wholeCluster(cluster)} />,
  },
};

function RunHook({ name, ...target }: Target) {
  return (
    <RequestDialog
      title={`Run the after-node hook on ${name}`}
      action="Request plan"
      request={(values) => intentRequest("run_hook", target, timeoutParams(values))}
    >
      <p>
        Runs the Kubernetes Job in the cluster's upgrade safeguards{" "}
        {target.machine ? "for this node" : "for each node in turn"}. Nothing reboots.
      </p>
      <MoreOptions>
        <TimeoutFields only={["gate_timeout"]} />
      </MoreOptions>
    </RequestDialog>
  );
}
