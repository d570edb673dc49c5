import type { Cluster } from "@/api/types";

/** False for a cluster that is only a name, as after a cancelled creation. */
export function clusterExists({ has_talosconfig, last_synced }: Cluster): boolean {
  return has_talosconfig || last_synced !== "";
}
