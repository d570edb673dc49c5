import type { Machine } from "@/api/types";
import { locate, type Range } from "./addresses";

/** One machine at one address, or a stretch of addresses without any. */
export interface AddressRow {
  id: string;
  first: bigint;
  last: bigint;
  machine?: Machine;
}

function hostRows(range: Range, machine: Machine): AddressRow[] {
  return [...new Set([machine.address, ...(machine.addresses ?? [])])].flatMap((address) => {
    const at = locate(range, address);
    return at === undefined ? [] : { id: `${at} ${machine.id}`, first: at, last: at, machine };
  });
}

/**
 * The whole range in order, with each gap as one row. An address that several machines have held
 * has a row for each, the one seen last first.
 */
export function addressRows(range: Range, machines: Machine[]): AddressRow[] {
  const hosts = machines
    .toSorted((a, b) => b.last_seen.localeCompare(a.last_seen))
    .flatMap((machine) => hostRows(range, machine))
    .sort((a, b) => Number(a.first - b.first));

  const rows: AddressRow[] = [];
  let next = range.first;
  const addGapUpTo = (last: bigint) => {
    if (last >= next) rows.push({ id: String(next), first: next, last });
  };
  for (const host of hosts) {
    addGapUpTo(host.first - 1n);
    rows.push(host);
    next = host.first + 1n;
  }
  addGapUpTo(range.last);
  return rows;
}
