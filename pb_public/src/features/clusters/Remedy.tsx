import type { ReactElement } from "react";
import { Link } from "wouter";
import { canEdit, canRequest } from "@/api/access";
import { useRecord } from "@/api/records";
import type { Cluster, Machine, Network } from "@/api/types";
import { EditLabels } from "@/features/machine/EditLabels";
import { obstacle } from "@/features/machine/reach";
import { machineName } from "@/features/machines/display";
import { DeleteMachine, ReleaseMachine } from "@/features/machines/MachineActions";
import { NetworkForm } from "@/features/networks/NetworkForm";
import { ApplyConfig } from "@/features/requests/ApplyConfig";
import { EtcdSnapshot, RenewTalosconfig } from "@/features/requests/Precautions";
import { Reboot, Uncordon } from "@/features/requests/Repairs";
import { canChangeMember, Unassign } from "@/features/requests/Unassign";
import { RunButton } from "@/features/runs/RunDialog";
import { SiteButton } from "@/features/runs/SiteCommand";
import { Upgrade } from "@/features/upgrades/Upgrade";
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
  if (intent) return <Goes to={`/intents/${intent}`} label="Open intent" />;
  if (action === "delete_machine" || action === "edit_labels")
    return <OfMachine action={action} id={machine} />;
  if (cluster) return <OfCluster action={action} id={cluster} machineId={machine} />;
  return network && <OfNetwork action={action} id={network} />;
}

interface SubjectProps {
  action: string;
  id: string;
}

function Opens({ label, children }: { label: string; children: ReactElement }) {
  const open = useOpenDialog();
  return (
    <Button small onClick={() => open(children)}>
      {label}
    </Button>
  );
}

function Goes({ to, label }: { to: string; label: string }) {
  return (
    <Link className="button" data-small href={to}>
      {label}
    </Link>
  );
}

const opens = (label: string, dialog: ReactElement) => <Opens label={label}>{dialog}</Opens>;

function run(kind: "scan" | "sync", target: Network | Cluster) {
  const Start = target.site ? SiteButton : RunButton;
  return <Start kind={kind} target={target} />;
}

function OfNetwork({ action, id }: SubjectProps) {
  const network = useRecord("networks", id).data;
  if (!network || !canEdit(network.access)) return null;
  if (action === "scan") return run("scan", network);
  return action === "edit_network" && opens("Edit network", <NetworkForm network={network} />);
}

function OfMachine({ action, id }: SubjectProps) {
  const machine = useRecord("machines", id).data;
  if (!machine || !canEdit(machine.cluster ? machine.cluster_access : machine.access)) return null;
  return action === "edit_labels"
    ? opens("Edit labels", <EditLabels machine={machine} />)
    : opens("Delete machine", <DeleteMachine machine={machine} />);
}

function OfCluster({ action, id, machineId }: SubjectProps & { machineId: string }) {
  const cluster = useRecord("clusters", id).data;
  const record = useMachinesIn(id).data?.find((machine) => machine.id === machineId);
  // A node's remedy must never fall back to the whole cluster.
  if (!cluster || (machineId && !record)) return null;
  const machine = record && { ...record, expand: { cluster } };

  if (action === "logs")
    return (
      machine && !obstacle(machine) && <Goes to={`/machines/${machineId}/logs`} label="Logs" />
    );
  return (
    (canEdit(cluster.access) && edit(action, cluster, machine)) ||
    (canRequest(cluster.access) && request(action, cluster, machine))
  );
}

/** The remedies that change only records. */
function edit(action: string, cluster: Cluster, machine?: Machine) {
  switch (action) {
    case "sync":
      return Boolean(cluster.site || cluster.has_talosconfig) && run("sync", cluster);
    case "edit_cluster":
      return opens("Edit cluster", <EditCluster cluster={cluster} />);
    case "replace_talosconfig":
      return (
        !cluster.site && opens("Replace talosconfig", <ReplaceTalosconfig cluster={cluster} />)
      );
    case "release":
      return machine && opens("Release", <ReleaseMachine machine={machine} />);
    default:
      return null;
  }
}

/** The remedies that are intents. */
function request(action: string, cluster: Cluster, machine?: Machine) {
  if (machine && !canChangeMember(machine)) return null;
  const whole = { name: cluster.name, cluster: cluster.id };
  const target = machine ? { ...whole, name: machineName(machine), machine: machine.id } : whole;
  switch (action) {
    case "uncordon":
      return opens("Uncordon", <Uncordon {...target} />);
    case "reboot":
      return opens("Reboot", <Reboot {...target} />);
    case "apply_config":
      return opens("Apply config", <ApplyConfig {...target} />);
    case "remove_node":
      return machine && opens("Unassign", <Unassign machine={machine} />);
    case "etcd_snapshot":
      return opens("Snapshot etcd", <EtcdSnapshot {...whole} />);
    case "upgrade_talos":
      return opens("Upgrade Talos", <Upgrade cluster={cluster} />);
    case "upgrade_kubernetes":
      return opens("Upgrade Kubernetes", <Upgrade cluster={cluster} of="kubernetes" />);
    case "renew_talosconfig":
      return (
        cluster.has_talosconfig &&
        opens("Renew talosconfig", <RenewTalosconfig cluster={cluster} />)
      );
    default:
      return null;
  }
}
