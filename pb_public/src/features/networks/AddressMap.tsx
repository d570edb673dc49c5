import "./networks.css";
import { Link } from "wouter";
import { machineName } from "@/api/machines";
import { useAll, where } from "@/api/records";
import type { Machine, Network } from "@/api/types";
import { Parent } from "@/features/machines/columns";
import { lifecycles } from "@/features/machines/display";
import { useListParams } from "@/lib/useListParams";
import { Age } from "@/ui/Age";
import { Legend, Meter } from "@/ui/Meter";
import { Pager } from "@/ui/Pager";
import { Loaded } from "@/ui/States";
import { Callout, Status } from "@/ui/Status";
import { Cell, type Column, Table } from "@/ui/Table";
import { commonStart, formatAddress, parseRange, type Range } from "./addresses";
import { type AddressRow, addressRows } from "./addressRows";

const PER_PAGE = 100;

function size({ first, last }: { first: bigint; last: bigint }): number {
  return Number(last - first) + 1;
}

function addresses(count: number): string {
  return `${count.toLocaleString("en")} ${count === 1 ? "address" : "addresses"}`;
}

function Utilisation({ range, rows }: { range: Range; rows: AddressRow[] }) {
  const holders = rows.filter((row, index) => row.machine && row.first !== rows[index - 1]?.first);
  const parts = Object.entries(lifecycles)
    .map(([lifecycle, { label, tone }]) => {
      const value = holders.filter(({ machine }) => machine?.lifecycle === lifecycle).length;
      return {
        label: `${label}: ${value.toLocaleString("en")}`,
        value,
        tone: lifecycle === "unknown" ? "warning" : tone,
      };
    })
    .filter(({ value }) => value > 0);
  const rest = (size(range) - holders.length).toLocaleString("en");
  return (
    <div className="network-utilisation card">
      <p>
        <span className="tile-figure">{holders.length.toLocaleString("en")}</span>{" "}
        <span className="muted">of {addresses(size(range))} with a machine on record</span>
      </p>
      <Meter parts={parts} total={size(range)} />
      <Legend parts={[...parts, { label: `No Talos host seen: ${rest}` }]} />
    </div>
  );
}

function columns({ ipv6 }: Range): Column<AddressRow>[] {
  const ofMachine = (cell: Column<Machine>["cell"]) => (row: AddressRow) =>
    row.machine && cell(row.machine);
  return [
    {
      header: "Address",
      cell: ({ first, last, machine }) => (
        <span className={machine ? "mono" : "mono network-gap"}>
          {formatAddress(first, ipv6)}
          {last > first && ` – ${formatAddress(last, ipv6)}`}
        </span>
      ),
    },
    {
      header: "Machine",
      cell: ({ machine, ...gap }) =>
        machine ? (
          <Cell detail={machine.product}>
            <Link href={`/machines/${machine.id}`}>
              <strong>{machineName(machine)}</strong>
            </Link>
          </Cell>
        ) : (
          `${addresses(size(gap))}, no Talos host seen`
        ),
    },
    {
      header: "Lifecycle",
      cell: ofMachine(({ lifecycle }) => <Status {...lifecycles[lifecycle]} />),
    },
    {
      header: "Cluster",
      cell: ofMachine(({ cluster, expand }) => (
        <Parent list="/clusters" id={cluster} name={expand?.cluster?.name} />
      )),
    },
    { header: "Last seen", cell: ofMachine(({ last_seen }) => <Age time={last_seen} />) },
  ];
}

/** Which addresses of a network Talos hosts hold. Its cost follows the hosts, not the range. */
export function AddressMap({ network }: { network: Network }) {
  const { page, setPage } = useListParams();
  const range = parseRange(network.cidr);
  const machines = useAll("machines", {
    // A machine of another network may have a second address in this one.
    filter: where("network = {:id} || addresses ~ {:start}", {
      id: network.id,
      start: `"${commonStart(range)}`,
    }),
    expand: "cluster",
    fields: "id,address,addresses,hostname,product,lifecycle,last_seen,cluster,expand.cluster.name",
  });
  return (
    <Loaded query={machines}>
      {(found) => {
        const rows = addressRows(range, found);
        const shown = rows.slice((page - 1) * PER_PAGE, page * PER_PAGE);
        const list = { page, perPage: PER_PAGE, totalItems: rows.length };
        return (
          <div className="network-map stack">
            {!network.last_scanned && (
              <Callout tone="info">This network has not been scanned yet.</Callout>
            )}
            <Utilisation range={range} rows={rows} />
            <Table label="Addresses" columns={columns(range)} rows={shown} />
            {(rows.length > PER_PAGE || page > 1) && (
              <Pager list={list} noun="row" onPage={setPage} />
            )}
            <p className="muted">
              Scans look only for Talos, so another device may use an address where no Talos host
              was seen.
            </p>
          </div>
        );
      }}
    </Loaded>
  );
}
