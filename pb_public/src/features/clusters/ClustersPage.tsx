import { Boxes, Plus } from "lucide-react";
import { canCreate } from "@/api/access";
import { useUser } from "@/api/session";
import { CreateCluster } from "@/features/intents/kinds/CreateCluster";
import { useListParams } from "@/lib/useListParams";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Page } from "@/ui/Page";
import { RecordTable, useListPage } from "@/ui/RecordTable";
import { Empty } from "@/ui/States";
import { AddClusters } from "./AddClusters";
import { ClusterActions } from "./ClusterActions";
import { clusterColumns } from "./columns";

export function ClustersPage() {
  const open = useOpenDialog();
  const clusters = useListPage("clusters", useListParams(), { sort: "name", perPage: 25 });

  const add = canCreate(useUser()) && (
    <Button variant="primary" icon={Plus} onClick={() => open(<AddClusters />)}>
      Add cluster
    </Button>
  );

  const create = add && (
    <Button icon={Boxes} onClick={() => open(<CreateCluster />)}>
      Create from blank machines
    </Button>
  );

  return (
    <Page
      title="Clusters"
      description="Each is read with its talosconfig, to learn its members and their health."
      actions={
        <>
          {create}
          {!clusters.empty && add}
        </>
      }
    >
      <RecordTable
        list={clusters}
        label="Clusters"
        noun="cluster"
        columns={clusterColumns(clusters.rows)}
        actions={(cluster) => <ClusterActions cluster={cluster} />}
        empty={
          <Empty icon={Boxes} title="No clusters yet" action={add}>
            {add
              ? "Provide a talosconfig, and its cluster's members, roles and versions are read for you."
              : "None is shared with you. A cluster's owner or an administrator can share one."}
          </Empty>
        }
      />
    </Page>
  );
}
