import "./machines.css";
import type { ReactNode } from "react";
import type { Machine } from "@/api/types";
import { useListParams } from "@/lib/useListParams";
import { RecordTable, useListPage } from "@/ui/RecordTable";
import type { Column } from "@/ui/Table";
import { MachineActions } from "./MachineActions";

export const machineOrder = { sort: "hostname", thenBy: "address" };

interface MachineTableProps {
  filter: string;
  columns: Column<Machine>[];
  empty: ReactNode;
}

/** The machines that match, sorted and paged as the URL says. */
export function MachineTable({ filter, columns, empty }: MachineTableProps) {
  const machines = useListPage("machines", useListParams(), {
    filter,
    ...machineOrder,
    perPage: 50,
    expand: "network,cluster",
  });
  return (
    <>
      {/* A narrow table has no header to sort by. */}
      <select
        className="control machine-sort"
        aria-label="Sort by"
        value={machines.sorting.value}
        onChange={(event) => machines.sorting.onChange(event.target.value)}
      >
        {columns.map(
          ({ header, sort }) =>
            sort && (
              <optgroup key={sort} label={header}>
                <option value={sort}>Sort: {header}, ascending</option>
                <option value={`-${sort}`}>Sort: {header}, descending</option>
              </optgroup>
            ),
        )}
      </select>
      <RecordTable
        list={machines}
        label="Machines"
        noun="machine"
        columns={columns}
        actions={(machine) => <MachineActions machine={machine} />}
        empty={empty}
      />
    </>
  );
}
