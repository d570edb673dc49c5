import { Option, Options } from "@/ui/Options";
import { given, RequestDialog } from "./RequestDialog";

interface ApplyConfigProps {
  /** Of the cluster, or of the machine. */
  name: string;
  cluster: string;
  /** Limits the change to one node. */
  machine?: string;
}

/** Asks for a cluster's patches to be applied to its nodes. */
export function ApplyConfig({ name, cluster, machine }: ApplyConfigProps) {
  return (
    <RequestDialog
      title={`Apply config to ${name}`}
      action="Request plan"
      request={({ reboot }) => ({
        kind: "apply_config",
        cluster,
        machine,
        params: given({ reboot: reboot === "yes" }),
      })}
    >
      <p>
        The cluster's patches are laid over the live config. The plan shows what changes on each
        node, and whether that needs a reboot.
      </p>
      <Options legend="When a change needs a reboot">
        <Option
          type="radio"
          name="reboot"
          value="no"
          defaultChecked
          label="Stage it"
          hint="Nothing restarts. It takes effect when the node next reboots."
        />
        <Option
          type="radio"
          name="reboot"
          value="yes"
          label="Reboot the node"
          hint="One node at a time, and only while the cluster is healthy."
        />
      </Options>
    </RequestDialog>
  );
}
