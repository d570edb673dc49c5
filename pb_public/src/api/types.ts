import type { HistoryEvent } from "./events";
import type { Intent, Patch } from "./intents";
import type { ApiToken, Team } from "./people";
import type { Share } from "./shares";
import type { Webhook, WebhookDelivery } from "./webhooks";

/** A PocketBase date, "2026-01-31 12:00:00.000Z", or "" for never. */
export type Timestamp = string;

/** What the signed-in user may do with a record. Admins are owners of everything. */
export type Access = "owner" | "editor" | "viewer";

interface BaseRecord {
  id: string;
  created: Timestamp;
  updated: Timestamp;
}

export interface User extends BaseRecord {
  email: string;
  name: string;
  role: "admin" | "member" | "viewer";
  disabled: boolean;
  /** An account for a program: it has API tokens and cannot sign in. */
  service: boolean;
  /** Signing in with a password also takes a mailed code. */
  second_factor: boolean;
}

export interface Network extends BaseRecord {
  name: string;
  cidr: string;
  description: string;
  port: number;
  site: string;
  owner: string;
  last_scanned: Timestamp;
  access: Access;
}

export interface Finding {
  code: string;
  severity: "info" | "warning" | "error";
  machine: string;
  message: string;
  remedy: string;
  /** What in the product carries out the remedy, if anything does. */
  action?: string;
  intent?: string;
}

/** Whether a source lists a node. */
export type Presence = "yes" | "no" | "unknown" | "n/a";

/** A node as the last sync saw it. */
export interface Member {
  machine: string;
  hostname: string;
  address: string;
  role: Machine["role"];
  talos_version: string;
  kubelet_version: string;
  outcome: string;
  answered: boolean;
  ready: boolean;
  discovery: Presence;
  kubernetes: Presence;
  etcd: Presence;
}

/** A cluster's own condition for going on to the next node of a rollout. */
export interface Gate {
  name: string;
  api_version: string;
  resource: string;
  namespace?: string;
  label_selector?: string;
  expression: string;
}

export interface Cluster extends BaseRecord {
  name: string;
  description: string;
  context: string;
  endpoints: string[] | null;
  nodes: string[] | null;
  kubernetes_endpoint: string;
  site: string;
  status: "pending" | "ready" | "degraded" | "deleting";
  owner: string;
  operators: string[];
  /** A protected cluster cannot be destroyed. */
  protected: boolean;
  require_second_approval: boolean;
  gates: Gate[] | null;
  /** The manifest of a Kubernetes Job. */
  after_node_hook: string;
  max_kubernetes_version: string;
  installer_registry: string;
  /** Whether the user may approve and run its intents. */
  can_operate: boolean;
  has_talosconfig: boolean;
  /** "" until the cluster has a CA. */
  ca_fingerprint: string;
  credential_role: string;
  credential_expires: Timestamp;
  connection_error: string;
  talos_version: string;
  kubernetes_version: string;
  findings: Finding[] | null;
  members: Member[] | null;
  last_synced: Timestamp;
  access: Access;
}

export interface Machine extends BaseRecord {
  network: string;
  cluster: string;
  address: string;
  port: number;
  hostname: string;
  notes: string;
  labels: Record<string, string> | null;
  addresses: string[] | null;
  macs: string[] | null;
  uuid: string;
  duplicate_uuid: boolean;
  /** Its address or port is not its network's, so no scan checks it. */
  out_of_range: boolean;
  /** It reports another serial than the imported one. */
  serial_mismatch: boolean;
  serial: string;
  manufacturer: string;
  product: string;
  lifecycle: "maintenance" | "provisioned" | "unreachable" | "unknown";
  role: "controlplane" | "worker" | "";
  status: "unassigned" | "pending" | "ready" | "not_ready" | "leaving";
  talos_version: string;
  cpu_threads: number;
  memory_size: number;
  disk_size: number;
  last_probed: Timestamp;
  first_seen: Timestamp;
  last_seen: Timestamp;
  access: Access;
  cluster_access: Access | "";
  /** A relation that the user may not see is left out, though its id is set. */
  expand?: { network?: Network; cluster?: Cluster };
}

export interface RunResult {
  outcome: string;
  machine: string;
  address: string;
  hostname: string;
  detail: string;
}

export interface Run extends BaseRecord {
  kind: "scan" | "sync";
  network: string;
  cluster: string;
  state: "running" | "done" | "failed";
  done: number;
  total: number;
  counts: Record<string, number> | null;
  /** Up to 32 MiB: leave it out of `fields` unless it is shown. */
  results?: RunResult[] | null;
  error: string;
  finished: Timestamp;
}

/** The record type of each collection that pages read. */
export interface Collections {
  users: User;
  teams: Team;
  api_tokens: ApiToken;
  networks: Network;
  clusters: Cluster;
  machines: Machine;
  runs: Run;
  intents: Intent;
  patches: Patch;
  events: HistoryEvent;
  shares: Share;
  webhooks: Webhook;
  webhook_deliveries: WebhookDelivery;
}

export type CollectionName = keyof Collections;
