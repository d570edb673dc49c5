import { canEdit } from "@/api/access";
import type { Machine } from "@/api/types";

// Records carry no flag for whether a machine can be read, so these predict the server's refusal.
// The page then explains it, instead of offering a button that must fail.

/** Whether the machine is read with its cluster's talosconfig. */
export function usesCluster(machine: Machine): boolean {
  return machine.cluster !== "" && machine.lifecycle !== "maintenance";
}

/** Whether the machine is read through a cluster that the user may not see. */
export function clusterHidden(machine: Machine): boolean {
  return usesCluster(machine) && machine.cluster_access === "";
}

/** Why the server cannot ask the machine on this user's behalf; empty if it can try. */
export function whyUnreadable(machine: Machine): string {
  if (clusterHidden(machine)) {
    return "This machine is read with its cluster's credential, and that cluster is not shared with you. Its owner or an administrator can share it.";
  }
  const { cluster, network } = machine.expand ?? {};
  const site = (usesCluster(machine) ? cluster : network)?.site;
  if (site) return `This machine is at the site “${site}”, out of the server's reach.`;
  if (usesCluster(machine) && cluster?.has_talosconfig === false) {
    return "This machine's cluster has no talosconfig. Provide one to read the machine.";
  }
  if (machine.lifecycle === "provisioned" && machine.cluster === "") {
    return "This machine is provisioned, so only its cluster's talosconfig can read it. Add that cluster, and sync it.";
  }
  return "";
}

export function canRefresh(machine: Machine): boolean {
  return canEdit(machine.access) && whyUnreadable(machine) === "";
}
