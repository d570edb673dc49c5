import { useQuery } from "@tanstack/react-query";
import { route } from "./client";
import type { Cluster, Upgrades } from "./types";

/** False for a cluster that is only a name, as after a cancelled creation or its destruction. */
export function clusterExists({
  has_talosconfig,
  last_synced,
}: Pick<Cluster, "has_talosconfig" | "last_synced">): boolean {
  return has_talosconfig || last_synced !== "";
}

/** The versions that a cluster can upgrade to, by its last sync. */
export function useUpgrades(cluster: string) {
  return useQuery({
    queryKey: ["clusters", "upgrades", cluster],
    queryFn: ({ signal }) => route<Upgrades>(`/clusters/${cluster}/upgrades`, { signal }),
    // The targets of before an upgrade must not be offered after it, even for a moment.
    gcTime: 0,
  });
}
