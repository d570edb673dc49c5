import "./Table.css";
import { ArrowDown, ArrowUp } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { RowCheck, type Selection } from "./RowCheck";

export interface SortKey {
  header: string;
  sort?: string;
}

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  /** The field that the server sorts this column by. */
  sort?: string;
  /** A second value in the column that it can be sorted by. */
  also?: SortKey;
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
  selection?: Selection<NoInfer<Row>>;
}

/** A table with a sticky header. Where it is narrow, each row becomes a card. */
export function Table<Row extends { id: string }>(props: TableProps<Row>) {
  const { label, columns, rows, actions, sorting, selection } = props;
  const anchor = useRef<Row>(undefined);
  /** Puts a row's checkbox before what its first column holds. */
  const checkable = (index: number, column: number, content: ReactNode) =>
    selection && column === 0 ? (
      <div className="table-check">
        <RowCheck selection={selection} rows={rows} index={index} anchor={anchor} />
        <div>{content}</div>
      </div>
    ) : (
      content
    );
  return (
    <div className="table card">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ header, sort, also }, column) => (
              <th
                key={header}
                scope="col"
                aria-sort={direction(sorting, sort) ?? direction(sorting, also?.sort)}
              >
                {checkable(
                  -1,
                  column,
                  <>
                    <SortButton header={header} sort={sort} sorting={sorting} />
                    {also && <SortButton {...also} sorting={sorting} />}
                  </>,
                )}
              </th>
            ))}
            {actions && (
              <th scope="col">
                <span className="visually-hidden">Actions</span>
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={row.id}>
              {columns.map(({ header, cell }, column) => (
                <td key={header} data-label={header}>
                  {checkable(index, column, cell(row))}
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

function direction(sorting?: Sorting, field?: string) {
  if (!field) return undefined;
  if (sorting?.value === field) return "ascending";
  return sorting?.value === `-${field}` ? "descending" : undefined;
}

function SortButton({ header, sort, sorting }: SortKey & { sorting?: Sorting }) {
  if (!sort || !sorting) return header;
  const now = direction(sorting, sort);
  return (
    <button type="button" onClick={() => sorting.onChange(now === "ascending" ? `-${sort}` : sort)}>
      {header}
      {now === "ascending" && <ArrowUp />}
      {now === "descending" && <ArrowDown />}
    </button>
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
