import type { ReactNode } from "react";
import { type Column, Table } from "@/ui/Table";

export function Unknown({ reason = "not reported" }: { reason?: string }) {
  return <span className="muted">Unknown ({reason})</span>;
}

/** The value, or "Unknown" if the machine did not report one. */
export function known(value: ReactNode): ReactNode {
  return value || <Unknown />;
}

/** As `known`, for an identifier. */
export function knownId(value: string): ReactNode {
  return known(value && <span className="mono">{value}</span>);
}

/** Named values in a grid. An empty value reads as unknown; `false` leaves the name out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="machine-facts card">
      {Object.entries(facts)
        .filter(([, value]) => value !== false)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{known(value)}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Addresses or other identifiers, one a line. */
export function Lines({ items }: { items?: string[] | null }) {
  if (!items?.length) return <span className="muted">None</span>;
  return [...new Set(items)].map((item) => (
    <div key={item} className="mono">
      {item}
    </div>
  ));
}

export function Chips({ items }: { items: string[] }) {
  if (items.length === 0) return <span className="muted">None</span>;
  return (
    <ul className="machine-chips">
      {items.map((item) => (
        <li key={item}>{item}</li>
      ))}
    </ul>
  );
}

export function Labels({ labels }: { labels: Record<string, string> | null }) {
  const items = Object.entries(labels ?? {}).map(([name, value]) =>
    value ? `${name}=${value}` : name,
  );
  return <Chips items={items} />;
}

/** Says why a section has nothing to show. */
export function Note({ children }: { children: ReactNode }) {
  return <p className="machine-note muted">{children}</p>;
}

interface ListingProps<Row> {
  label: string;
  rows: Row[] | null;
  columns: Column<Row>[];
  /** Shown instead of an empty table. */
  none?: string;
}

/** A table of what a node reports, whose rows need no unique id. */
export function Listing<Row>({ label, rows, columns, none }: ListingProps<Row>) {
  if (!rows?.length) return none ? <Note>{none}</Note> : null;
  return (
    <Table<{ id: string; row: Row }>
      label={label}
      rows={rows.map((row, index) => ({ id: String(index), row }))}
      columns={columns.map(({ header, cell }) => ({ header, cell: ({ row }) => cell(row) }))}
    />
  );
}
