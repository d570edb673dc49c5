import { useQuery } from "@tanstack/react-query";
import { route } from "@/api/client";
import type { Cluster, Machine } from "@/api/types";
import type { Concern } from "@/features/clusters/Findings";

export interface Resources {
  machines: number;
  cpu_threads: number;
  memory_size: number;
  disk_size: number;
  /** Machines whose figures are not known. */
  unknown: number;
}

/** One row of what needs attention. */
export interface Cause extends Concern {
  cluster_name: string;
  network_name: string;
}

/** The fleet as far as the user may see it. */
export interface Overview {
  counts: {
    networks: number;
    clusters: number;
    machines: number;
    by_lifecycle: Partial<Record<Machine["lifecycle"], number>>;
  };
  capacity: { assigned: Resources; blank: Resources };
  causes: Cause[];
  causes_total: number;
  versions: {
    cluster: string;
    name: string;
    status: Cluster["status"];
    talos: Record<string, number>;
    kubernetes_version: string;
  }[];
}

export function useOverview() {
  return useQuery({
    // Under "machines", which events of networks and clusters outdate too.
    queryKey: ["machines", "overview"],
    queryFn: ({ signal }) => route<Overview>("/overview", { signal }),
    // No event announces that a scan or sync has become overdue.
    refetchInterval: 60_000,
  });
}
