import { Bomb, Boxes, FileCog, type LucideIcon, PackageMinus, PackagePlus } from "lucide-react";
import type { Intent, IntentKind } from "@/api/intents";
import { machineName } from "@/features/machines/display";

interface Kind {
  label: string;
  icon: LucideIcon;
  /** Names one intent. The machine is "" if it has none that the user can see. */
  title: (cluster: string, machine: string) => string;
  /** What approving it destroys. Such an approval is confirmed first. */
  destroys?: string;
}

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
  },
  create_cluster: { label: "Create cluster", icon: Boxes, title: (cluster) => `Create ${cluster}` },
  destroy_cluster: {
    label: "Destroy cluster",
    icon: Bomb,
    title: (cluster) => `Destroy ${cluster}`,
    destroys: "Every node is reset. The cluster's workloads, data and etcd are erased for good.",
  },
};

/** Names an intent that was read with its cluster and machine expanded. */
export function intentTitle({ kind, expand }: Intent): string {
  const machine = expand?.machine ? machineName(expand.machine) : "";
  return kinds[kind].title(expand?.cluster?.name ?? "its cluster", machine);
}
