import { Boxes, CircleHelp, Clock, LogOut, Unplug, Wrench } from "lucide-react";
import type { Machine } from "@/api/types";
import type { StatusProps } from "@/ui/Status";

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
