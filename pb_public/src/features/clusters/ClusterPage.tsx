import { useParams } from "wouter";
import { canEdit } from "@/api/access";
import { useRecord } from "@/api/records";
import type { Cluster } from "@/api/types";
import { IntentList } from "@/features/intents/IntentList";
import { Patches } from "@/features/intents/patches/Patches";
import { MachinesOf } from "@/features/machines/MachinesOf";
import { PastRuns } from "@/features/runs/PastRuns";
import { Loaded } from "@/ui/States";
import { type Tab, TabbedPage } from "@/ui/TabbedPage";
import { ClusterActions } from "./ClusterActions";
import { ClusterOverview } from "./ClusterOverview";
import { Runners } from "./Runners";
import { UpkeepActions } from "./UpkeepActions";

function tabs(cluster: Cluster): Tab[] {
  const patches = { slug: "patches", label: "Patches", content: <Patches cluster={cluster} /> };
  return [
    {
      slug: "",
      label: "Overview",
      content: (
        <>
          <ClusterOverview cluster={cluster} />
          <Runners cluster={cluster.id} />
        </>
      ),
    },
    { slug: "machines", label: "Machines", content: <MachinesOf by="cluster" id={cluster.id} /> },
    ...(canEdit(cluster.access) ? [patches] : []),
    { slug: "intents", label: "Intents", content: <IntentList cluster={cluster.id} /> },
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
          actions={
            <>
              <UpkeepActions cluster={cluster} />
              <ClusterActions cluster={cluster} />
            </>
          }
          tabs={tabs(cluster)}
        />
      )}
    </Loaded>
  );
}
