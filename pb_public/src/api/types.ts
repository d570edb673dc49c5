// Short names for the types in schema.d.ts, which `npm run typecheck` generates from docs/openapi.yaml.
import type { components, operations } from "./schema";

export type Schemas = components["schemas"];

/** The JSON with which a route answers, by its operationId. */
export type Reply<Id extends keyof operations> = operations[Id]["responses"] extends {
  200: { content: { "application/json": infer Body } };
}
  ? Body
  : never;

/** A PocketBase date, "2026-01-31 12:00:00.000Z", or "" for never. */
export type Timestamp = Schemas["Date"];

export type Access = Schemas["Access"];
export type User = Schemas["User"];
export type Team = Schemas["Team"];
export type ApiToken = Schemas["ApiToken"];
export type Share = Schemas["Share"];
export type Holder = Schemas["Holder"];
export type Grant = Schemas["Grant"];
export type Network = Schemas["Network"];
export type Cluster = Schemas["Cluster"];
export type Gate = Schemas["Gate"];
export type Member = Schemas["Member"];
export type Presence = Schemas["Presence"];
export type Finding = Schemas["Finding"];
export type FindingAction = Schemas["FindingAction"];
export type Machine = Schemas["Machine"];
export type Run = Schemas["Run"];
export type RunResult = Schemas["RunResult"];
export type Webhook = Schemas["Webhook"];
export type WebhookEvent = Schemas["WebhookEvent"];
export type WebhookDelivery = Schemas["WebhookDelivery"];
export type Patch = Schemas["Patch"];
export type Overview = Schemas["Overview"];
export type ImportReport = Schemas["ImportReport"];
export type Upgrades = Schemas["Upgrades"];
export type UpgradeChoices = Schemas["UpgradeChoices"];
export type HistoryEvent = Schemas["Event"];

export type Snapshot = Schemas["Snapshot"];
export type Hardware = Schemas["Hardware"];
export type MachineStatus = Schemas["MachineStatus"];
export type Disk = Schemas["Disk"];
export type Volume = Schemas["Volume"];
export type NetworkLink = Schemas["NetworkLink"];
export type GatewayRoute = Schemas["GatewayRoute"];
export type Service = Schemas["Service"];
export type Extensions = Schemas["Extensions"];
export type Etcd = Schemas["Etcd"];
export type KubernetesNode = Schemas["KubernetesNode"];
export type NodeCondition = Schemas["NodeCondition"];
export type Log = Reply<"getLogs">;

type Sections = Required<Snapshot["sections"]>;
/** The data of each section of a snapshot, by its name. */
export type SectionData = { [Name in keyof Sections]: NonNullable<Sections[Name]["data"]> };
export type Section<Data> = Omit<Sections["hardware"], "data"> & { data: Data | null };

export type Intent = Schemas["Intent"];
export type IntentKind = Schemas["IntentKind"];
export type IntentState = Schemas["IntentState"];
export type WaitingReason = Schemas["WaitingReason"];
export type Progress = Schemas["Progress"];
export type Plan = Schemas["Plan"];
export type PlanNode = Schemas["PlanNode"];
export type PlanStep = Schemas["PlanStep"];
export type PlanDiff = Schemas["PlanDiff"];
export type Notice = Schemas["Notice"];
export type Blocker = Schemas["Blocker"];
export type IntentParams = NonNullable<Intent["params"]>;
export type ParamsOf<Kind extends IntentKind> = Schemas["IntentParams"][Kind];
export type Choice = NonNullable<Blocker["choices"]>[number];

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
