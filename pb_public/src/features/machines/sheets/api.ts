import { refresh, route, routeFile } from "@/api/client";
import type { ImportReport } from "@/api/types";
import type { MachineQuery } from "../filters";

const MAX_BYTES = 20 << 20;

/** A chosen file. Its bytes are read once, so that what is imported is what was previewed. */
export interface Sheet {
  name: string;
  bytes: ArrayBuffer;
}

/** Narrows the networks that rows may go into, for ranges that overlap. */
export interface Placement {
  site?: string;
  network?: string;
}

/** Leaves the decoding to the server: reading it as text would garble UTF-16 and Windows-1252. */
export async function readSheet(file: File): Promise<Sheet> {
  if (file.size > MAX_BYTES)
    throw new Error("This file is over 20 MiB. Split it into smaller ones.");
  return { name: file.name, bytes: await file.arrayBuffer() };
}

function send({ bytes }: Sheet, query: Placement & { dry_run?: true }) {
  return route<ImportReport>("/machines/import", {
    method: "POST",
    headers: { "Content-Type": "application/octet-stream" },
    query: { ...query },
    body: bytes,
  });
}

export function previewSheet(sheet: Sheet, placement: Placement): Promise<ImportReport> {
  return send(sheet, { ...placement, dry_run: true });
}

export async function importSheet(sheet: Sheet, placement: Placement): Promise<ImportReport> {
  const report = await send(sheet, placement);
  void refresh(["machines"]);
  return report;
}

export type ExportFormat = "csv" | "json";

export function exportMachines(
  format: ExportFormat,
  { filter, query }: MachineQuery,
  sort: string,
) {
  return routeFile("/machines/export", { format, filter, sort, ...query });
}
