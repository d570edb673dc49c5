import type { ReactElement } from "react";
import { Link } from "wouter";
import { canChangeMember, canEdit, canRequest } from "@/api/access";
import { useRecord } from "@/api/records";
import type { Cluster, FindingAction, Machine, Network } from "@/api/types";
import { kindOf } from "@/features/intents/kinds";
import { EditLabels } from "@/features/machines/EditLabels";
import { DeleteMachine, ReleaseMachine } from "@/features/machines/MachineActions";
import { whyUnreadable } from "@/features/machines/readable";
import { NetworkForm } from "@/features/networks/NetworkForm";
import { RunButton } from "@/features/runs/RunDialog";
import { SiteButton } from "@/features/runs/SiteCommand";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { EditCluster } from "./EditCluster";
import type { Concern } from "./Findings";
import { ReplaceTalosconfig } from "./ReplaceTalosconfig";
import { useMachinesIn } from "./useMachinesIn";

/** The button for the action that the server names as a finding's remedy, if the user may use it. */
export function Remedy({ finding }: { finding: Concern }) {
  const { action, intent, cluster, network, machine } = finding;
  if (!action) return null;
  if (intent) return <LinkButton to={`/intents/${intent}`} label="Open intent" />;
  if (action === "delete_machine" || action === "edit_labels")
    return <MachineRemedy action={action} id={machine} />;
  if (cluster) return <ClusterRemedy action={action} id={cluster} machineId={machine} />;
  return network && <NetworkRemedy action={action} id={network} />;
}

interface SubjectProps {
  action: FindingAction;
  id: string;
}

function DialogButton({ label, children }: { label: string; children: ReactElement }) {
  const open = useOpenDialog();
  return (
    <Button small onClick={() => open(children)}>
      {label}
    </Button>
  );
}

function LinkButton({ to, label }: { to: string; label: string }) {
  return (
    <Link className="button" data-small href={to}>
      {label}
    </Link>
  );
}

const dialogButton = (label: string, dialog: ReactElement) => (
  <DialogButton label={label}>{dialog}</DialogButton>
);

function run(kind: "scan" | "sync", target: Network | Cluster) {
  const Start = target.site ? SiteButton : RunButton;
  return <Start kind={kind} target={target} />;
}

function NetworkRemedy({ action, id }: SubjectProps) {
  const network = useRecord("networks", id).data;
  if (!network || !canEdit(network.access)) return null;
  if (action === "scan") return run("scan", network);
  return (
    action === "edit_network" && dialogButton("Edit network", <NetworkForm network={network} />)
  );
}

function MachineRemedy({ action, id }: SubjectProps) {
  const machine = useRecord("machines", id).data;
  if (!machine || !canEdit(machine.cluster ? machine.cluster_access : machine.access)) return null;
  return action === "edit_labels"
    ? dialogButton("Edit labels", <EditLabels machine={machine} />)
    : dialogButton("Delete machine", <DeleteMachine machine={machine} />);
}

function ClusterRemedy({ action, id, machineId }: SubjectProps & { machineId: string }) {
  const cluster = useRecord("clusters", id).data;
  const record = useMachinesIn(id).data?.find((machine) => machine.id === machineId);
  // A node's remedy must never fall back to the whole cluster.
  if (!cluster || (machineId && !record)) return null;
  const machine = record && { ...record, expand: { cluster } };

  if (action === "logs")
    return (
      machine &&
      !whyUnreadable(machine) && <LinkButton to={`/machines/${machineId}/logs`} label="Logs" />
    );
  return (
    (canEdit(cluster.access) && edit(action, cluster, machine)) ||
    (canRequest(cluster.access) && request(action, cluster, machine))
  );
}

/** The remedies that change only records. */
function edit(action: FindingAction, cluster: Cluster, machine?: Machine) {
  switch (action) {
    case "sync":
      return Boolean(cluster.site || cluster.has_talosconfig) && run("sync", cluster);
    case "edit_cluster":
      return dialogButton("Edit cluster", <EditCluster cluster={cluster} />);
    case "replace_talosconfig":
      return (
        !cluster.site &&
        dialogButton("Replace talosconfig", <ReplaceTalosconfig cluster={cluster} />)
      );
    case "release":
      return machine && dialogButton("Release", <ReleaseMachine machine={machine} />);
    default:
      return null;
  }
}

/** The remedies that are intents. Their action is the name of the kind. */
function request(action: FindingAction, cluster: Cluster, machine?: Machine) {
  if (machine && !canChangeMember(machine)) return null;
  const { label, forMachine, forCluster } = kindOf(action);
  if (machine && forMachine) return dialogButton(forMachine.menu, forMachine.dialog(machine));
  if (!forCluster || forCluster.when?.(cluster) === false) return null;
  return dialogButton(label, forCluster.dialog(cluster));
}
