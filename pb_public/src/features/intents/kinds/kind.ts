import type { LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { machineName } from "@/api/machines";
import type { Cluster, Intent, Machine } from "@/api/types";

/** All that the interface knows of one kind of intent. */
export interface Kind {
  label: string;
  icon: LucideIcon;
  /** Names one intent. The machine is "" if it has none that the user can see. */
  title: (cluster: string, machine: string, intent: Intent) => string;
  /** It goes from node to node, so its page has a row for each. */
  rolls?: boolean;
  /** What approving it destroys. Such an approval is confirmed first. */
  destroys?: string;
  /** What cancelling it half way leaves behind. */
  ifCancelled?: string;
  /** Shown on its page once it is done. */
  whenDone?: (intent: Intent) => ReactNode;
  /** Puts it in a machine's menu: by default, that of each member which the user may change. */
  forMachine?: Offer<Machine> & { menu: string };
  /** With `menu`, puts it in a cluster's Upkeep menu. */
  forCluster?: Offer<Cluster>;
  /** Offers it for each node of a paused or failed rollout. */
  repair?: (node: Required<Target>) => ReactElement;
}

/** How a kind is requested for a machine or a cluster. A finding's button opens the same dialog. */
interface Offer<Subject> {
  menu?: string;
  when?: (subject: Subject) => boolean;
  dialog: (subject: Subject) => ReactElement;
}

/** What an intent is for: one node or, without a machine, a whole cluster. */
export interface Target {
  /** Of the machine, or else of the cluster. */
  name: string;
  cluster: string;
  machine?: string;
}

export function oneNode(machine: Machine): Required<Target> {
  return { name: machineName(machine), cluster: machine.cluster, machine: machine.id };
}

export function wholeCluster({ id, name }: Cluster): Target {
  return { name, cluster: id };
}

/** The version that an upgrade asks for, with its "v"; otherwise "". */
export function versionOf({ params }: Intent): string {
  return typeof params?.version === "string" ? params.version.replace(/^v?/, "v") : "";
}
