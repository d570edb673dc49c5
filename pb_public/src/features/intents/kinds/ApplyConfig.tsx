import { FileCog } from "lucide-react";
import { TextField } from "@/ui/Form";
import { Option, Options } from "@/ui/Options";
import { intentRequest, MoreOptions, RequestDialog } from "../request/RequestDialog";
import { TimeoutFields, timeoutParams } from "../request/rolloutFields";
import { type Kind, oneNode, type Target, wholeCluster } from "./kind";

export const applyConfig: Kind = {
  label: "Apply config",
  icon: FileCog,
  title: (cluster, machine) => `Apply config to ${machine || cluster}`,
  rolls: true,
  forMachine: { menu: "Apply config", dialog: (machine) => <ApplyConfig {...oneNode(machine)} /> },
  forCluster: { dialog: (cluster) => <ApplyConfig {...wholeCluster(cluster)} /> },
};

/** Asks for a cluster's patches to be applied to its nodes. */
export function ApplyConfig({ name, ...target }: Target) {
  return (
    <RequestDialog
      title={`Apply config to ${name}`}
      action="Request plan"
      request={(values) =>
        intentRequest("apply_config", target, {
          reboot: values.reboot === "yes",
          try_timeout: values.try_timeout?.trim(),
          ...timeoutParams(values),
        })
      }
    >
      <p>
        The cluster's patches are laid over the live config, one node at a time and only while the
        cluster is healthy. The plan shows what changes on each node, and what that restarts.
      </p>
      <Options legend="When a change needs a reboot">
        <Option
          type="radio"
          name="reboot"
          value="no"
          defaultChecked
          label="Stage it"
          hint="No node restarts. It takes effect when the node next reboots."
        />
        <Option
          type="radio"
          name="reboot"
          value="yes"
          label="Reboot the node"
          hint="It is drained first."
        />
      </Options>
      <MoreOptions>
        <TimeoutFields />
        <TextField
          name="try_timeout"
          label="Try timeout"
          hint="A node that a network change cuts off goes back after this long."
          mono
          optional
          placeholder="2m"
        />
      </MoreOptions>
    </RequestDialog>
  );
}
