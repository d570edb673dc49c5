import { useQuery } from "@tanstack/react-query";
import { route } from "./client";
import { statusOf } from "./errors";
import type { Machine, Timestamp } from "./types";

// Sizes are in bytes. An empty list or map may arrive as null.
type List<Item> = Item[] | null;

/** One part of a snapshot: its last good data, and why there is nothing newer. */
export interface Section<Data> {
  data: Data | null;
  taken_at: Timestamp;
  error: string;
  failed_at: Timestamp;
}

export interface Hardware {
  manufacturer: string;
  product: string;
  serial: string;
  uuid: string;
  cpus: List<{
    socket: string;
    manufacturer: string;
    model: string;
    cores: number;
    threads: number;
    speed_mhz: number;
  }>;
  memory: List<{
    slot: string;
    manufacturer: string;
    product: string;
    serial: string;
    size: number;
    speed_mhz: number;
  }>;
  cpu_threads: number;
  memory_size: number;
  from_os: boolean;
}

export interface MachineStatus {
  stage: string;
  ready: boolean;
  unmet: List<{ name: string; reason: string }>;
  dns_servers: List<string>;
  ntp_servers: List<string>;
  platform: string;
  arch: string;
  secure_boot: boolean;
  /** Null where the credential's role or the Talos version cannot tell. */
  config_staged: boolean | null;
}

export interface Disk {
  name: string;
  path: string;
  size: number;
  model: string;
  serial: string;
  wwid: string;
  transport: string;
  rotational: boolean;
  read_only: boolean;
  cdrom: boolean;
  system: boolean;
}

export interface Volume {
  id: string;
  type: string;
  phase: string;
  filesystem: string;
  location: string;
  /** The name of its disk. */
  disk: string;
  size: number;
  encrypted: boolean;
  error: string;
}

export interface NetworkLink {
  name: string;
  kind: string;
  mac: string;
  state: string;
  /** Zero if unknown. */
  speed_mbit: number;
  mtu: number;
  driver: string;
  model?: string;
  physical: boolean;
  pod: boolean;
  overlay: boolean;
  addresses: List<string>;
  vips: List<string>;
}

export interface GatewayRoute {
  destination: string;
  gateway: string;
  link: string;
  metric: number;
  table: string;
}

export interface Service {
  id: string;
  state: string;
  health: "healthy" | "unhealthy" | "unknown";
  message: string;
}

export interface Extensions {
  extensions: List<{ name: string; version: string; author: string; description: string }>;
  schematic: string;
}

export interface Etcd {
  members: List<{ id: string; hostname: string; learner: boolean; addresses: List<string> }>;
  member_id: string;
  /** Empty if there is no leader. */
  leader_id: string;
  alarms: List<{ member_id: string; alarm: string }>;
  errors: List<string>;
}

export interface NodeCondition {
  type: string;
  status: string;
  reason: string;
  message: string;
  since?: Timestamp;
}

export interface KubernetesNode {
  name: string;
  addresses: List<string>;
  cordoned: boolean;
  kubelet_version: string;
  os_image: string;
  kernel_version: string;
  container_runtime: string;
  architecture: string;
  conditions: List<NodeCondition>;
  taints: List<{ key: string; value: string; effect: string }>;
  labels: Record<string, string> | null;
  allocatable: { cpu_millis: number; memory: number; pods: number };
}

/** The data of each section, by its name. */
export interface SectionData {
  hardware: Hardware;
  status: MachineStatus;
  disks: { disks: List<Disk>; volumes: List<Volume> };
  network: { links: List<NetworkLink>; routes: List<GatewayRoute> };
  services: { services: List<Service> };
  extensions: Extensions;
  etcd: Etcd;
  kubernetes: KubernetesNode;
}

export interface Snapshot {
  taken_at: Timestamp;
  /** A section that does not apply to the machine is absent. */
  sections: { [Name in keyof SectionData]?: Section<SectionData[Name]> };
}

export interface Log {
  service: string;
  fetched_at: Timestamp;
  lines: List<string>;
  /** The stream was cut off. */
  truncated: boolean;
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
