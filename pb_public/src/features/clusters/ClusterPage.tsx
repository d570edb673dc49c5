import { useParams } from "wouter";
import { useRecord } from "@/api/records";
import type { Cluster } from "@/api/types";
import { MachinesOf } from "@/features/machines/MachinesOf";
import { PastRuns } from "@/features/runs/PastRuns";
import { Loaded } from "@/ui/States";
import { type Tab, TabbedPage } from "@/ui/TabbedPage";
import { ClusterActions } from "./ClusterActions";
import { ClusterOverview } from "./ClusterOverview";

function tabs(cluster: Cluster): Tab[] {
  return [
    { slug: "", label: "Overview", content: <ClusterOverview cluster={cluster} /> },
    { slug: "machines", label: "Machines", content: <MachinesOf by="cluster" id={cluster.id} /> },
    { slug: "syncs", label: "Syncs", content: <PastRuns kind="sync" target={cluster} /> },
  ];
}

export function ClusterPage() {
  const { id = "" } = useParams();
  return (
    <Loaded query={useRecord("clusters", id)}>
      {(cluster) => (
        <TabbedPage
          parent={{ label: "Clusters", href: "/clusters" }}
          title={cluster.name}
          description={cluster.description}
          actions={<ClusterActions cluster={cluster} />}
          tabs={tabs(cluster)}
        />
      )}
    </Loaded>
  );
}
