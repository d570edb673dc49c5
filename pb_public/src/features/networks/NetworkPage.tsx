import { useParams } from "wouter";
import { useRecord } from "@/api/records";
import type { Network } from "@/api/types";
import { MachinesOf } from "@/features/machines/MachinesOf";
import { PastRuns } from "@/features/runs/PastRuns";
import { Age } from "@/ui/Age";
import { Loaded } from "@/ui/States";
import { type Tab, TabbedPage } from "@/ui/TabbedPage";
import { AddressMap } from "./AddressMap";
import { NetworkActions } from "./NetworkActions";

function tabs(network: Network): Tab[] {
  return [
    { slug: "", label: "Address map", content: <AddressMap network={network} /> },
    { slug: "machines", label: "Machines", content: <MachinesOf by="network" id={network.id} /> },
    { slug: "scans", label: "Scans", content: <PastRuns kind="scan" target={network} /> },
  ];
}

function Summary({
  network: { cidr, port, site, description, last_scanned },
}: {
  network: Network;
}) {
  return (
    <>
      <span className="mono">{cidr}</span> · Port {port} {site && `· Site ${site} `}· Last scanned:{" "}
      <Age time={last_scanned} /> {description && `· ${description}`}
    </>
  );
}

export function NetworkPage() {
  const { id = "" } = useParams();
  return (
    <Loaded query={useRecord("networks", id)}>
      {(network) => (
        <TabbedPage
          parent={{ label: "Networks", href: "/networks" }}
          title={network.name}
          description={<Summary network={network} />}
          actions={<NetworkActions network={network} />}
          tabs={tabs(network)}
        />
      )}
    </Loaded>
  );
}
