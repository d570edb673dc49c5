import { SearchX, Server } from "lucide-react";
import { Link } from "wouter";
import { useListParams } from "@/lib/useListParams";
import { Page } from "@/ui/Page";
import { totalOrder } from "@/ui/RecordTable";
import { Empty } from "@/ui/States";
import { AddMachineButton } from "./AddMachine";
import { machineColumns } from "./columns";
import { hasFilters, machineQuery } from "./filters";
import { MachineFilters } from "./MachineFilters";
import { MachineTable, machineOrder } from "./MachineTable";
import { ExportMenu } from "./sheets/ExportMenu";
import { ImportButton } from "./sheets/ImportDialog";

export function MachinesPage() {
  const params = useListParams();
  const query = machineQuery(params);

  return (
    <Page
      title="Machines"
      description="Every Talos host that a scan or a sync has seen, and those added by hand."
      actions={
        <>
          <ImportButton />
          <ExportMenu query={query} sort={totalOrder(params, machineOrder)} />
          <AddMachineButton networkId={params.get("network")} />
        </>
      }
    >
      <MachineFilters params={params} />
      <MachineTable
        {...query}
        columns={machineColumns}
        empty={<NoMachines filtered={hasFilters(query)} />}
      />
    </Page>
  );
}

function NoMachines({ filtered }: { filtered: boolean }) {
  return filtered ? (
    <Empty icon={SearchX} title="No machines match">
      Try other words, or clear the filters.
    </Empty>
  ) : (
    <Empty icon={Server} title="No machines yet">
      They appear here once one of your <Link href="/networks">networks</Link> is scanned, or one of
      your <Link href="/clusters">clusters</Link> is synced.
    </Empty>
  );
}
