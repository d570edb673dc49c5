import { useQuery } from "@tanstack/react-query";
import { collection } from "@/api/client";
import { roles } from "@/api/machines";
import { allOf, useNameList, where } from "@/api/records";
import { compareVersions } from "@/lib/text";
import { DAY_MS } from "@/lib/time";
import type { ListParams } from "@/lib/useListParams";
import { choicesOf, type Facet } from "@/ui/Filters";
import { lifecycles, statuses } from "./display";

const MINUTE_MS = 60_000;

/** The longest text that the server looks for. */
export const MAX_SEARCH = 300;

/** The filters by hardware and software. Each name is a parameter of the URL and of the server. */
export const partFacets: Facet[] = Object.entries({
  cpu: "CPU",
  disk: "Disk model",
  nic: "NIC model",
  driver: "NIC driver",
  extension: "Extension",
  schematic: "Schematic",
}).map(([name, label]) => ({ name, label, choices: [] }));

/** The field that each URL parameter must equal. */
const matched = {
  network: "network",
  cluster: "cluster",
  lifecycle: "lifecycle",
  status: "status",
  role: "role",
  version: "talos_version",
};

const within = "last_seen >= {:time}";
const before = "last_seen != '' && last_seen < {:time}";
const periods = [
  { id: "1h", name: "Within an hour", filter: within, age: 60 * MINUTE_MS },
  { id: "24h", name: "Within a day", filter: within, age: DAY_MS },
  { id: "over-24h", name: "Over a day ago", filter: before, age: DAY_MS },
  { id: "over-7d", name: "Over a week ago", filter: before, age: 7 * DAY_MS },
  { id: "over-30d", name: "Over 30 days ago", filter: before, age: 30 * DAY_MS },
  { id: "never", name: "Never", filter: "last_seen = ''", age: 0 },
];

function seenFilter(id: string): string {
  const period = periods.find((candidate) => candidate.id === id);
  if (!period) return "";
  // The filter is part of a query's key, so it must not change with every render.
  const now = Math.floor(Date.now() / MINUTE_MS) * MINUTE_MS;
  return where(period.filter, { time: new Date(now - period.age) });
}

/** Which machines are listed: a filter, and the search and parts that the server matches. */
export interface MachineQuery {
  filter: string;
  query?: Record<string, string>;
}

/** What the parameters in the URL ask for. */
export function machineQuery(params: ListParams): MachineQuery {
  const texts = [
    ["search", params.get("q").trim()],
    ...partFacets.map(({ name }) => [name, params.get(name).trim()]),
  ].filter(([, text]) => text);
  return { filter: machineFilter(params), query: Object.fromEntries(texts) };
}

export function hasFilters({ filter, query = {} }: MachineQuery): boolean {
  return filter !== "" || Object.keys(query).length > 0;
}

function machineFilter(params: ListParams): string {
  return allOf(
    seenFilter(params.get("seen")),
    ...Object.entries(matched).map(([name, field]) => {
      const value = params.get(name);
      return value && where(`${field} = {:value}`, { value });
    }),
  );
}

/** The Talos versions on record, newest first. Each request skips past those already known. */
async function talosVersions(signal: AbortSignal): Promise<string[]> {
  const perPage = 200;
  const versions = new Set<string>();
  for (let last = ""; ; ) {
    const { items } = await collection("machines").getList(1, perPage, {
      filter: where("talos_version > {:last}", { last }),
      sort: "talos_version",
      fields: "talos_version",
      skipTotal: true,
      signal,
    });
    for (const { talos_version } of items) {
      versions.add(talos_version);
      last = talos_version;
    }
    if (items.length < perPage) return [...versions].sort(compareVersions).reverse();
  }
}

export function useFacets(): Facet[] {
  const networks = useNameList("networks").data ?? [];
  const clusters = useNameList("clusters").data ?? [];
  const { data: versions = [] } = useQuery({
    queryKey: ["versions"],
    queryFn: ({ signal }) => talosVersions(signal),
  });
  const roleChoices = Object.entries(roles).flatMap(([id, name]) => (id ? { id, name } : []));
  return [
    { name: "network", label: "Network", choices: networks },
    { name: "cluster", label: "Cluster", choices: clusters },
    { name: "lifecycle", label: "Lifecycle", choices: choicesOf(lifecycles) },
    { name: "status", label: "Status", choices: choicesOf(statuses) },
    { name: "role", label: "Role", choices: roleChoices },
    { name: "version", label: "Version", choices: versions.map((id) => ({ id, name: id })) },
    { name: "seen", label: "Last seen", choices: periods },
  ];
}
