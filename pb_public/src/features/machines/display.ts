import { Boxes, CircleHelp, Clock, LogOut, Unplug, Wrench } from "lucide-react";
import type { Machine } from "@/api/types";
import { formatDisk, formatMemory } from "@/lib/size";
import { plural } from "@/lib/text";
import type { StatusProps } from "@/ui/Status";

/** Matches the machines that are in maintenance mode, that scans check, and that no cluster has claimed. */
export const BLANK = "lifecycle = 'maintenance' && status = 'unassigned' && out_of_range = false";

export const lifecycles: Record<Machine["lifecycle"], StatusProps> = {
  maintenance: { label: "Maintenance", tone: "info", icon: Wrench, hint: "Booted, with no config" },
  provisioned: { label: "Provisioned", tone: "neutral", icon: Boxes, hint: "Some cluster's node" },
  unreachable: {
    label: "Unreachable",
    tone: "bad",
    icon: Unplug,
    hint: "Answered once, silent now",
  },
  unknown: { label: "Unknown", tone: "neutral", icon: CircleHelp, hint: "Has never answered" },
};

export const statuses: Record<Machine["status"], StatusProps> = {
  unassigned: { label: "Unassigned", tone: "neutral" },
  pending: { label: "Pending", tone: "info", icon: Clock },
  ready: { label: "Ready", tone: "good" },
  not_ready: { label: "Not ready", tone: "warning" },
  leaving: { label: "Leaving", tone: "info", icon: LogOut },
};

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
