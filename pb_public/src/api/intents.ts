import { refresh, route } from "./client";
import type { Cluster, Machine, Timestamp, User } from "./types";

// An empty list may arrive as null.
type List<Item> = Item[] | null;

export type IntentKind =
  | "add_node"
  | "remove_node"
  | "apply_config"
  | "create_cluster"
  | "destroy_cluster"
  | "upgrade_talos"
  | "upgrade_kubernetes"
  | "rollback"
  | "reboot"
  | "uncordon"
  | "etcd_snapshot"
  | "renew_talosconfig"
  | "run_hook";

export type StepState = "pending" | "running" | "done" | "failed";
export type IntentState = StepState | "planned" | "approved" | "paused" | "cancelled";
export type IntentParams = Record<string, unknown>;

/** A host that a plan touches. */
export interface PlanNode {
  machine: string;
  hostname: string;
  address: string;
  uuid: string;
  serial: string;
  role: Machine["role"];
  disk: string;
  talos_version: string;
}

/** The change to one node's config, with secrets masked. */
export interface PlanDiff {
  machine: string;
  against: string;
  text: string;
  reboot: "yes" | "no" | "unknown" | "";
}

export interface Choice {
  value: string;
  label: string;
}

/** What a plan has to say. One that an older runner made has no codes. */
export interface Notice {
  code?: string;
  message: string;
  /** Whether a request may name the code in `params.accept`. */
  acceptable?: boolean;
  accepted?: boolean;
}

/** Why a plan cannot be carried out. With a `param` it is a question. */
export interface Blocker extends Notice {
  param?: string;
  choices?: Choice[];
  /** The one that `param` is about, where the params name several. */
  machine?: string;
}

export interface PlanStep {
  id: string;
  title: string;
  action: string;
  /** "" for a step of the whole cluster. */
  machine: string;
  args?: Record<string, string>;
}

export interface Plan {
  /** What an approval is bound to. */
  hash: string;
  summary: string;
  nodes: List<PlanNode>;
  steps: List<PlanStep>;
  images: List<{ machine: string; image: string }>;
  diffs: List<PlanDiff>;
  warnings: List<string>;
  /** The warnings, with their codes. */
  notices?: Notice[];
  blockers: List<Blocker>;
}

/** How far one step of the plan has come. */
export interface Progress {
  id: string;
  title: string;
  machine: string;
  state: StepState;
  message: string;
  started: Timestamp;
  finished: Timestamp;
}

/** Who an open intent is waiting for, and why, in the server's words. */
export interface WaitingReason {
  code:
    | "earlier_intent"
    | "cluster_held"
    | "cluster_empty"
    | "blocked"
    | "approval"
    | "decision"
    | "runner"
    | "no_runner"
    | "runner_gone"
    | "credential_refused"
    | "runner_trouble";
  message: string;
  /** Another intent that the message speaks of. */
  intent?: string;
  /** Whether a runner needs `--secrets-dir` for it. */
  secrets_dir?: boolean;
}

/** A change that someone asked for, and that a runner carries out. */
export interface Intent {
  id: string;
  created: Timestamp;
  kind: IntentKind;
  /** "" once the cluster has been deleted. Its name is then in `cluster_name`. */
  cluster: string;
  cluster_name: string;
  machine: string;
  machines: string[];
  params: IntentParams | null;
  /** The intents that must be done first. */
  after: string[];
  /** Whether one of those is not done yet. */
  waiting: boolean;
  /** Null if it is over, or a runner is at work on it. */
  waiting_reason: WaitingReason | null;
  state: IntentState;
  plan: Plan | null;
  steps: List<Progress>;
  notes: Record<string, string> | null;
  error: string;
  requested_by: string;
  /** Whether someone other than its requesters must approve, and which of those the reader is. */
  second_approval: boolean;
  barred_as: "" | "requester" | "patch_author";
  approved_by: string;
  approved_at: Timestamp;
  started: Timestamp;
  finished: Timestamp;
  runner: string;
  /** Set once someone has asked a running intent to stop. */
  stop: "paused" | "cancelled" | "";
  may: { approve: boolean; cancel: boolean; pause: boolean; retry: boolean };
  expand?: {
    cluster?: Cluster;
    machine?: Machine;
    machines?: Machine[];
    requested_by?: User;
    approved_by?: User;
    after?: Intent[];
  };
}

/** A change to the config of all of a cluster's nodes, of one role, or of one machine. */
export interface Patch {
  id: string;
  updated: Timestamp;
  cluster: string;
  name: string;
  role: Machine["role"];
  machine: string;
  body: string;
  expand?: { machine?: Machine };
}

export interface IntentRequest {
  kind: IntentKind;
  cluster: string;
  machine?: string;
  params: IntentParams;
}

/** Matches the intents that still hold their machines. A failed one does, as it can be retried. */
export const OPEN_INTENTS = "state != 'done' && state != 'cancelled'";

export function isOpen({ state }: Intent): boolean {
  return state !== "done" && state !== "cancelled";
}

/** Sends a decision. A refusal means that the page is behind, so it too refetches. */
export function decide(id: string, decision: keyof Intent["may"], body: object = {}) {
  return route<Intent>(`/intents/${id}/${decision}`, { method: "POST", body }).finally(() =>
    refresh(["intents", "machines"]),
  );
}
