import { useQuery } from "@tanstack/react-query";
import { Boxes, type LucideIcon, Network, Server } from "lucide-react";
import { collection } from "@/api/client";
import { machineName } from "@/api/machines";
import { where } from "@/api/records";
import type { Collections } from "@/api/types";

const PER_KIND = 6;

/** A page that the palette leads to. */
export interface Destination {
  href: string;
  label: string;
  detail?: string;
  icon: LucideIcon;
  /** How well it fits a search, from 0 if the text names it to 2. */
  rank?: number;
}

type Kind = "machines" | "clusters" | "networks";

/** A filter, or for machines the text that the server searches for. */
type Criteria = { filter: string } | { search: string };

async function find(ask: (kind: Kind) => Criteria, signal: AbortSignal): Promise<Destination[]> {
  async function list<Name extends Kind>(kind: Name, sort: string, fields: string) {
    const criteria = ask(kind);
    if ("filter" in criteria && !criteria.filter) return [];
    const options = { ...criteria, sort, fields, skipTotal: true, signal };
    return (
      await collection(kind).getList<Collections[Name] & { search_rank?: number }>(
        1,
        PER_KIND,
        options,
      )
    ).items;
  }
  const [clusters, networks, machines] = await Promise.all([
    list("clusters", "name", "id,name"),
    list("networks", "name", "id,name,cidr"),
    list("machines", "hostname,address", "id,hostname,address,serial,search_rank"),
  ]);
  return [
    ...clusters.map(({ id, name }) => ({
      href: `/clusters/${id}`,
      label: name,
      detail: "Cluster",
      icon: Boxes,
    })),
    ...networks.map(({ id, name, cidr }) => ({
      href: `/networks/${id}`,
      label: name,
      detail: cidr,
      icon: Network,
    })),
    ...machines.map((machine) => ({
      href: `/machines/${machine.id}`,
      label: machineName(machine),
      detail: machine.hostname ? machine.address : machine.serial,
      icon: Server,
      rank: machine.search_rank,
    })),
  ];
}

async function findRecent(paths: string[], signal: AbortSignal): Promise<Destination[]> {
  const filterOf = (kind: Kind) =>
    paths
      .filter((path) => path.startsWith(`/${kind}/`))
      .map((path) => where("id = {:id}", { id: path.split("/")[2] }))
      .join(" || ");
  const found = await find((kind) => ({ filter: filterOf(kind) }), signal);
  return found.sort((a, b) => paths.indexOf(a.href) - paths.indexOf(b.href));
}

async function findMatching(text: string, paths: string[], signal: AbortSignal) {
  const lower = text.toLowerCase();
  const named = "name = {:text} || name:lower = {:lower}";
  const ask = (clusters: string, networks: string, machines: Criteria) => {
    const filter = (expression: string) => ({ filter: where(expression, { text, lower }) });
    const asked = { clusters: filter(clusters), networks: filter(networks), machines };
    return find((kind) => asked[kind], signal);
  };
  // Exact names get their own request. Otherwise partial matches could fill the page and hide them.
  const [exact, others] = await Promise.all([
    ask(named, `${named} || cidr = {:text}`, { filter: "" }),
    ask("name ~ {:text}", "name ~ {:text} || cidr ~ {:text}", { search: text }),
  ]);
  const order = ({ href, rank = 2 }: Destination) => 2 * rank - Number(paths.includes(href));
  const rest = others.filter(({ href }) => !exact.some((other) => other.href === href));
  return [...exact, ...rest.sort((a, b) => order(a) - order(b))];
}

/** The records that match the text, exact and recent ones first; without text, the recent ones. */
export function useDestinations(text: string, recent: string[]) {
  return useQuery({
    queryKey: ["palette", text, recent],
    queryFn: ({ signal }) =>
      text ? findMatching(text, recent, signal) : findRecent(recent, signal),
    // A refetch must not reorder the list under the keyboard.
    staleTime: "static",
    gcTime: 0,
  });
}
