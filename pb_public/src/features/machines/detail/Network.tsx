import type { GatewayRoute, NetworkLink, SectionData } from "@/api/types";
import { dotted, plural } from "@/lib/text";
import { Badge, NoValue, Status } from "@/ui/Status";
import { Cell, type Column } from "@/ui/Table";
import { known, knownId, Listing } from "./parts";

function speed({ speed_mbit: mbit, physical }: NetworkLink) {
  if (mbit > 0) return mbit >= 1000 ? `${mbit / 1000} Gbit/s` : `${mbit} Mbit/s`;
  return physical ? <span className="muted">Unknown</span> : <NoValue />;
}

function Addresses({ link }: { link: NetworkLink }) {
  const vips = link.vips ?? [];
  const host = (address: string) => address.split("/")[0] ?? address;
  const own = (link.addresses ?? []).filter((address) => !vips.includes(host(address)));
  if (own.length + vips.length === 0) return <NoValue />;
  return [...own, ...vips].map((address) => (
    <div key={address} className="mono">
      {address} {vips.includes(address) && <Badge tone="info">VIP</Badge>}
    </div>
  ));
}

const linkColumns: Column<NetworkLink>[] = [
  {
    header: "Link",
    cell: ({ name, kind, physical, overlay }) => (
      <Cell detail={dotted(physical ? "physical" : kind, overlay && "overlay")}>
        <strong>{name}</strong>
      </Cell>
    ),
  },
  {
    header: "State",
    cell: ({ state }) => (
      <Status tone={state === "up" ? "good" : "neutral"} label={state || "unknown"} />
    ),
  },
  { header: "Addresses", cell: (link) => <Addresses link={link} /> },
  { header: "MAC", cell: ({ mac }) => (mac ? <span className="mono">{mac}</span> : <NoValue />) },
  { header: "Speed", cell: speed },
  { header: "MTU", cell: ({ mtu }) => known(mtu) },
  {
    header: "Driver",
    cell: ({ driver, model }) => <Cell detail={model}>{driver || <NoValue />}</Cell>,
  },
];

const routeColumns: Column<GatewayRoute>[] = [
  { header: "Route to", cell: ({ destination }) => knownId(destination || "default") },
  { header: "Gateway", cell: ({ gateway }) => knownId(gateway) },
  { header: "Link", cell: ({ link }) => known(link) },
  { header: "Metric", cell: ({ metric }) => metric },
  { header: "Table", cell: ({ table }) => known(table) },
];

export function NetworkView({ data }: { data: SectionData["network"] }) {
  const links = [...(data.links ?? [])].sort((a, b) => Number(b.physical) - Number(a.physical));
  const pods = links.filter((link) => link.pod);
  return (
    <>
      <Listing
        label="Links"
        rows={links.filter((link) => !link.pod)}
        columns={linkColumns}
        none="The machine reports no links."
      />
      {pods.length > 0 && (
        <details className="machine-fold">
          <summary>{plural(pods.length, "pod link")}</summary>
          <Listing label="Pod links" rows={pods} columns={linkColumns} />
        </details>
      )}
      <Listing
        label="Gateway routes"
        rows={data.routes}
        columns={routeColumns}
        none="No route leads through a gateway."
      />
    </>
  );
}
