import { roles } from "@/api/machines";
import type { Upgrades } from "@/api/types";
import { FieldError } from "@/ui/Form";
import { Badge, NoValue } from "@/ui/Status";
import { type Column, Table } from "@/ui/Table";
import { nameFor } from "./paramErrors";

type Row = Upgrades["order"][number] & { id: string; place: number };

const columns: Column<Row>[] = [
  {
    header: "Node",
    cell: ({ place, hostname, leader, last }) => (
      <>
        <span className="muted">{place}.</span> <strong>{hostname}</strong>{" "}
        {leader && <Badge tone="info">etcd leader</Badge>} {last && <Badge>Goes last</Badge>}
      </>
    ),
  },
  { header: "Role", cell: ({ role }) => roles[role] || <NoValue /> },
  { header: "Talos", cell: ({ talos_version }) => talos_version || <NoValue /> },
  {
    header: "Skip drain",
    cell: ({ machine, hostname }) => (
      <input
        type="checkbox"
        name={nameFor("no_drain", machine)}
        aria-label={`Skip the drain of ${hostname}`}
      />
    ),
  },
  {
    header: "New schematic",
    cell: ({ machine, hostname }) => (
      <>
        {" "}
        <input
          className="control mono"
          name={nameFor("schematics", machine)}
          aria-label={`New schematic of ${hostname}`}
          placeholder="Keeps its own"
          autoComplete="off"
          spellCheck={false}
        />
        <FieldError name={nameFor("schematics", machine)} />
      </>
    ),
  },
];

/** The nodes in the order in which they are upgraded, each with its own options. */
export function UpgradeOrder({ order }: { order: Upgrades["order"] }) {
  if (order.length === 0) return null;
  const rows = order.map((node, index) => ({ ...node, id: node.machine, place: index + 1 }));
  return (
    <div className="upgrade-order">
      <Table label="Order of the nodes" columns={columns} rows={rows} />
    </div>
  );
}
