import type { ReactElement } from "react";
import { canChangeMember } from "@/api/access";
import type { Cluster, Machine } from "@/api/types";
import type { MenuItem } from "@/ui/Menu";
import { kinds } from "./kinds";
import type { Target } from "./kinds/kind";

type Open = (dialog: ReactElement) => void;

/** The intents that the user may request for a machine. */
export function machineItems(machine: Machine, open: Open): MenuItem[] {
  return Object.values(kinds).flatMap(({ icon, forMachine }) =>
    forMachine && (forMachine.when ?? canChangeMember)(machine)
      ? { label: forMachine.menu, icon, onSelect: () => open(forMachine.dialog(machine)) }
      : [],
  );
}

/** The intents in a cluster's Upkeep menu. */
export function upkeepItems(cluster: Cluster, open: Open): MenuItem[] {
  return Object.values(kinds).flatMap(({ icon, forCluster }) =>
    forCluster?.menu && (forCluster.when?.(cluster) ?? true)
      ? { label: forCluster.menu, icon, onSelect: () => open(forCluster.dialog(cluster)) }
      : [],
  );
}

/** The intents that may run on a node while a paused or failed one holds its cluster. */
export function repairItems(node: Required<Target>, open: Open): MenuItem[] {
  return Object.values(kinds).flatMap(({ label, icon, forMachine, repair }) =>
    repair ? { label: forMachine?.menu ?? label, icon, onSelect: () => open(repair(node)) } : [],
  );
}
