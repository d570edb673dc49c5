import { useQuery } from "@tanstack/react-query";
import { formatDisk, formatMemory } from "@/lib/size";
import { plural } from "@/lib/text";
import { route } from "./client";
import { statusOf } from "./errors";
import type { Machine, Snapshot } from "./types";

/** Matches the machines that are in maintenance mode, that scans check, and that no cluster has claimed. */
export const BLANK_MACHINES =
  "lifecycle = 'maintenance' && status = 'unassigned' && out_of_range = false";

export const roles: Record<Machine["role"], string> = {
  controlplane: "Control plane",
  worker: "Worker",
  "": "",
};

/** A machine's capacity in one line. */
export function hardware({ cpu_threads, memory_size, disk_size }: Machine): string {
  const known = [
    cpu_threads > 0 && plural(cpu_threads, "thread"),
    memory_size > 0 && `${formatMemory(memory_size)} memory`,
    disk_size > 0 && `${formatDisk(disk_size)} disk`,
  ].filter(Boolean);
  return known.join(" · ") || "Hardware not known";
}

/** What to call a machine. A blank one usually has no hostname. */
export function machineName(machine: Machine): string {
  return machine.hostname || machine.address || machine.id;
}

/** A machine's snapshot, kept current; null if it has none that the user may see. */
export function useSnapshot(id: Machine["id"]) {
  return useQuery({
    queryKey: ["snapshots", id],
    queryFn: ({ signal }) =>
      route<Snapshot>(`/machines/${id}/snapshot`, { signal }).catch((error) => {
        if ([403, 404].includes(statusOf(error))) return null;
        throw error;
      }),
  });
}
