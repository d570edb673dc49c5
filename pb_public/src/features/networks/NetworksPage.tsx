import { Network as NetworkIcon, Plus } from "lucide-react";
import { Link } from "wouter";
import { canCreate } from "@/api/access";
import { useUser } from "@/api/session";
import type { Network } from "@/api/types";
import { MachineCount } from "@/features/machines/MachineCount";
import { RunActivity } from "@/features/runs/RunDialog";
import { useListParams } from "@/lib/useListParams";
import { Age } from "@/ui/Age";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Page } from "@/ui/Page";
import { RecordTable, useListPage } from "@/ui/RecordTable";
import { Empty } from "@/ui/States";
import { Badge } from "@/ui/Status";
import { Cell, type Column } from "@/ui/Table";
import { NetworkActions } from "./NetworkActions";
import { DEFAULT_PORT, NetworkForm } from "./NetworkForm";

function columns(networks: Network[]): Column<Network>[] {
  return [
    {
      header: "Network",
      sort: "name",
      cell: ({ id, name, description, site }) => (
        <Cell detail={description}>
          <Link href={`/networks/${id}`}>
            <strong>{name}</strong>
          </Link>{" "}
          {site && <Badge>Site: {site}</Badge>}
        </Cell>
      ),
    },
    {
      header: "CIDR",
      sort: "cidr",
      cell: ({ cidr, port }) => (
        <Cell detail={port !== DEFAULT_PORT && `Port ${port}`}>
          <span className="mono">{cidr}</span>
        </Cell>
      ),
    },
    {
      header: "Machines",
      cell: ({ id }) => <MachineCount by="network" id={id} among={networks} />,
    },
    {
      header: "Last scanned",
      sort: "last_scanned",
      cell: (network) => (
        <RunActivity kind="scan" target={network}>
          <Age time={network.last_scanned} />
        </RunActivity>
      ),
    },
  ];
}

export function NetworksPage() {
  const open = useOpenDialog();
  const networks = useListPage("networks", useListParams(), { sort: "name", perPage: 25 });

  const add = canCreate(useUser()) && (
    <Button variant="primary" icon={Plus} onClick={() => open(<NetworkForm />)}>
      Add network
    </Button>
  );

  return (
    <Page
      title="Networks"
      description="The subnets that are scanned for Talos hosts."
      actions={!networks.empty && add}
    >
      <RecordTable
        list={networks}
        label="Networks"
        noun="network"
        columns={columns(networks.rows)}
        actions={(network) => <NetworkActions network={network} />}
        empty={
          <Empty icon={NetworkIcon} title="No networks yet" action={add}>
            {add
              ? "Add the subnet that your Talos machines boot in, then scan it to find them."
              : "None is shared with you. A network's owner or an administrator can share one."}
          </Empty>
        }
      />
    </Page>
  );
}
