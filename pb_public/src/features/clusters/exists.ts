import type { Cluster } from "@/api/types";

/** False for a cluster that is only a name, as after a cancelled creation or its destruction. */
export function clusterExists({
  has_talosconfig,
  last_synced,
}: Pick<Cluster, "has_talosconfig" | "last_synced">): boolean {
  return has_talosconfig || last_synced !== "";
}
