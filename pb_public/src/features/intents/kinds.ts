import {
  Bomb,
  Boxes,
  CircleArrowUp,
  DatabaseBackup,
  FileCog,
  KeyRound,
  LockOpen,
  type LucideIcon,
  PackageMinus,
  PackagePlus,
  Power,
  SquareTerminal,
  Undo2,
} from "lucide-react";
import type { Intent, IntentKind } from "@/api/intents";
import { machineName } from "@/features/machines/display";

interface Kind {
  label: string;
  icon: LucideIcon;
  /** Names one intent. The machine is "" if it has none that the user can see. */
  title: (cluster: string, machine: string, version: string) => string;
  /** It goes from node to node, so its page has a row for each. */
  rolls?: boolean;
  /** What approving it destroys. Such an approval is confirmed first. */
  destroys?: string;
}

const upgradeOf = (product: string) => (cluster: string, _: string, version: string) =>
  `Upgrade ${cluster} to ${product} ${version}`.trim();

/** All that the interface knows of each kind of intent. */
export const kinds: Record<IntentKind, Kind> = {
  add_node: {
    label: "Add node",
    icon: PackagePlus,
    title: (cluster, machine) => `Add ${machine || "a node"} to ${cluster}`,
  },
  remove_node: {
    label: "Remove node",
    icon: PackageMinus,
    title: (cluster, machine) => `Remove ${machine || "a node"} from ${cluster}`,
    destroys: "The node leaves the cluster, and the data that it holds is lost to it for good.",
  },
  apply_config: {
    label: "Apply config",
    icon: FileCog,
    title: (cluster, machine) => `Apply config to ${machine || cluster}`,
    rolls: true,
  },
  create_cluster: { label: "Create cluster", icon: Boxes, title: (cluster) => `Create ${cluster}` },
  destroy_cluster: {
    label: "Destroy cluster",
    icon: Bomb,
    title: (cluster) => `Destroy ${cluster}`,
    destroys: "Every node is reset. The cluster's workloads, data and etcd are erased for good.",
  },
  upgrade_talos: {
    label: "Upgrade Talos",
    icon: CircleArrowUp,
    title: upgradeOf("Talos"),
    rolls: true,
  },
  upgrade_kubernetes: {
    label: "Upgrade Kubernetes",
    icon: CircleArrowUp,
    title: upgradeOf("Kubernetes"),
    rolls: true,
  },
  rollback: {
    label: "Roll back",
    icon: Undo2,
    title: (_, machine) => `Roll back ${machine || "a node"}`,
  },
  reboot: {
    label: "Reboot",
    icon: Power,
    title: (cluster, machine) => `Reboot ${machine || cluster}`,
    rolls: true,
  },
  uncordon: {
    label: "Uncordon",
    icon: LockOpen,
    title: (cluster, machine) => `Uncordon ${machine || cluster}`,
  },
  etcd_snapshot: {
    label: "Snapshot etcd",
    icon: DatabaseBackup,
    title: (cluster) => `Snapshot the etcd of ${cluster}`,
  },
  renew_talosconfig: {
    label: "Renew talosconfig",
    icon: KeyRound,
    title: (cluster) => `Renew the talosconfig of ${cluster}`,
  },
  run_hook: {
    label: "Run hook",
    icon: SquareTerminal,
    title: (cluster, machine) => `Run the after-node hook on ${machine || cluster}`,
    rolls: true,
  },
};

/** The version that an upgrade asks for, with its "v"; otherwise "". */
export function versionOf({ params }: Pick<Intent, "params">): string {
  return typeof params?.version === "string" ? params.version.replace(/^v?/, "v") : "";
}

/** Names an intent that was read with its cluster and machine expanded. */
export function intentTitle({ kind, params, expand, cluster_name }: Intent): string {
  const cluster = expand?.cluster?.name || cluster_name || "its cluster";
  const machine = expand?.machine ? machineName(expand.machine) : "";
  return kinds[kind].title(cluster, machine, versionOf({ params }));
}

export function isUpgrade({ kind }: Intent): boolean {
  return kind === "upgrade_talos" || kind === "upgrade_kubernetes";
}
