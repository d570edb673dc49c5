import { useQuery } from "@tanstack/react-query";
import { route } from "./client";
import type { Machine, Timestamp } from "./types";

export interface Target {
  version: string;
  suggested: boolean;
  allowed: boolean;
  /** Why it is not allowed, or what to mind if it is. */
  reason: string;
}

/** The versions ahead of Talos or of Kubernetes. */
export interface Choices {
  /** The oldest version in the cluster. While it is unknown, `reason` says why. */
  running: string;
  reason: string;
  targets: Target[];
}

/** A node's place in a rollout. */
export interface Turn {
  machine: string;
  hostname: string;
  role: Machine["role"];
  talos_version: string;
  last: boolean;
  leader: boolean;
}

/** Where a cluster can go, by its last sync. It is advice: a runner's plan decides. */
export interface Upgrades {
  talos: Choices;
  kubernetes: Choices;
  order: Turn[];
  synced_at: Timestamp;
}

export function useUpgrades(cluster: string) {
  return useQuery({
    queryKey: ["clusters", "upgrades", cluster],
    queryFn: ({ signal }) => route<Upgrades>(`/clusters/${cluster}/upgrades`, { signal }),
    // The targets of before an upgrade must not be offered after it, even for a moment.
    gcTime: 0,
  });
}
