import "./Table.css";
import { ArrowDown, ArrowUp } from "lucide-react";
import type { ReactNode } from "react";

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  /** The field that the server sorts this column by. */
  sort?: string;
}

/** A sort in PocketBase's form: "name" ascends and "-name" descends. */
export interface Sorting {
  value: string;
  onChange: (value: string) => void;
}

interface TableProps<Row> {
  label: string;
  /** The first column names the row. */
  columns: Column<Row>[];
  rows: Row[];
  actions?: (row: Row) => ReactNode;
  sorting?: Sorting;
}

/** A table with a sticky header. Where it is narrow, each row becomes a card. */
export function Table<Row extends { id: string }>(props: TableProps<Row>) {
  const { label, columns, rows, actions, sorting } = props;
  return (
    <div className="table card">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ header, sort }) => (
              <Header key={header} header={header} field={sort} sorting={sorting} />
            ))}
            {actions && (
              <th scope="col">
                <span className="visually-hidden">Actions</span>
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.id}>
              {columns.map(({ header, cell }) => (
                <td key={header} data-label={header}>
                  {cell(row)}
                </td>
              ))}
              {actions && (
                <td className="table-actions">
                  <div>{actions(row)}</div>
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Header({ header, field, sorting }: { header: string; field?: string; sorting?: Sorting }) {
  if (!field || !sorting) return <th scope="col">{header}</th>;
  const ascending = sorting.value === field;
  const descending = sorting.value === `-${field}`;
  return (
    <th scope="col" aria-sort={ascending ? "ascending" : descending ? "descending" : undefined}>
      <button type="button" onClick={() => sorting.onChange(ascending ? `-${field}` : field)}>
        {header}
        {ascending && <ArrowUp />}
        {descending && <ArrowDown />}
      </button>
    </th>
  );
}

/** A cell's value with a quieter line beneath it. */
export function Cell({ detail, children }: { detail?: ReactNode; children: ReactNode }) {
  return (
    <>
      <div>{children}</div>
      {detail && <div className="cell-detail">{detail}</div>}
    </>
  );
}
