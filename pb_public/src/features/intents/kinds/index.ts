import { ClipboardList } from "lucide-react";
import { machineName } from "@/api/machines";
import type { Intent, IntentKind } from "@/api/types";
import { words } from "@/lib/text";
import { addNode } from "./AddNode";
import { applyConfig } from "./ApplyConfig";
import { createCluster } from "./CreateCluster";
import { destroyCluster } from "./DestroyCluster";
import { etcdSnapshot } from "./EtcdSnapshot";
import type { Kind } from "./kind";
import { reboot } from "./Reboot";
import { removeNode } from "./RemoveNode";
import { renewTalosconfig } from "./RenewTalosconfig";
import { rollback } from "./Rollback";
import { runHook } from "./RunHook";
import { uncordon } from "./Uncordon";
import { upgradeKubernetes, upgradeTalos } from "./Upgrade";

/** Every kind in docs/openapi.yaml, in the order of the menus. A missing one does not compile. */
export const kinds: Record<IntentKind, Kind> = {
  add_node: addNode,
  create_cluster: createCluster,
  apply_config: applyConfig,
  upgrade_talos: upgradeTalos,
  upgrade_kubernetes: upgradeKubernetes,
  reboot,
  rollback,
  uncordon,
  etcd_snapshot: etcdSnapshot,
  renew_talosconfig: renewTalosconfig,
  run_hook: runHook,
  remove_node: removeNode,
  destroy_cluster: destroyCluster,
};

/** The kind with this name, or a plain one for a name that only a newer server knows. */
export function kindOf(name: string): Kind {
  if (Object.hasOwn(kinds, name)) return kinds[name as IntentKind];
  return {
    label: words(name),
    icon: ClipboardList,
    title: (cluster, machine) => `${machine || cluster}: ${words(name)}`,
    destroys: "This page does not know this kind of intent. Read its plan for what it changes.",
  };
}

/** Names an intent that was read with its cluster and machine expanded. */
export function intentTitle(intent: Intent): string {
  const { cluster, machine } = intent.expand ?? {};
  const clusterName = cluster?.name || intent.cluster_name || "its cluster";
  return kindOf(intent.kind).title(clusterName, machine ? machineName(machine) : "", intent);
}
