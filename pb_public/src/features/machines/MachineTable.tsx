import "./machines.css";
import type { ReactNode } from "react";
import { canEdit } from "@/api/access";
import type { Machine } from "@/api/types";
import { useListParams } from "@/lib/useListParams";
import { RecordTable, useListPage } from "@/ui/RecordTable";
import type { Column } from "@/ui/Table";
import type { MachineQuery } from "./filters";
import { MachineActions } from "./MachineActions";
import { SelectionBar } from "./Selection";

export const machineOrder = { sort: "hostname", thenBy: "address" };

interface MachineTableProps extends MachineQuery {
  columns: Column<Machine>[];
  empty: ReactNode;
}

/** The machines that match, sorted and paged as the URL says. */
export function MachineTable({ columns, empty, ...query }: MachineTableProps) {
  const params = useListParams();
  const machines = useListPage("machines", params, {
    ...query,
    ...machineOrder,
    perPage: 50,
    expand: "network,cluster",
  });
  const editable = machines.rows.some(({ access }) => canEdit(access));
  return (
    <>
      {/* A narrow table has no header to sort by. */}
      <select
        className="control machine-sort"
        aria-label="Sort by"
        value={machines.sorting.value}
        onChange={(event) => machines.sorting.onChange(event.target.value)}
      >
        {columns
          .flatMap((column) => [column, column.also ?? { header: "" }])
          .map(
            ({ header, sort }) =>
              sort && (
                <optgroup key={sort} label={header}>
                  <option value={sort}>Sort: {header}, ascending</option>
                  <option value={`-${sort}`}>Sort: {header}, descending</option>
                </optgroup>
              ),
          )}
      </select>
      {/* A new filter clears the selection, so that nobody deletes rows that they no longer see. */}
      <SelectionBar key={params.filters} query={query} total={machines.query.data?.totalItems ?? 0}>
        {(selection) => (
          <RecordTable
            list={machines}
            label="Machines"
            noun="machine"
            columns={columns}
            actions={(machine) => <MachineActions machine={machine} />}
            selection={editable ? selection : undefined}
            empty={empty}
          />
        )}
      </SelectionBar>
    </>
  );
}
