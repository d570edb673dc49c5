import { useQuery } from "@tanstack/react-query";
import { Boxes, type LucideIcon, Network, Server } from "lucide-react";
import { collection } from "@/api/client";
import { where } from "@/api/records";
import { machineName } from "@/features/machines/display";
import { machineSearch } from "@/features/machines/filters";

const PER_KIND = 6;

/** A page that the palette leads to. */
export interface Destination {
  href: string;
  label: string;
  detail?: string;
  icon: LucideIcon;
}

type Kind = "machines" | "clusters" | "networks";

async function find(filterOf: (kind: Kind) => string, signal: AbortSignal): Promise<Destination[]> {
  async function list<Name extends Kind>(kind: Name, sort: string, fields: string) {
    const filter = filterOf(kind);
    if (!filter) return [];
    const options = { filter, sort, fields, skipTotal: true, signal };
    return (await collection(kind).getList(1, PER_KIND, options)).items;
  }
  const [clusters, networks, machines] = await Promise.all([
    list("clusters", "name", "id,name"),
    list("networks", "name", "id,name,cidr"),
    list("machines", "hostname,address", "id,hostname,address,serial"),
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
    })),
  ];
}

async function findRecent(paths: string[], signal: AbortSignal): Promise<Destination[]> {
  const filterOf = (kind: Kind) =>
    paths
      .filter((path) => path.startsWith(`/${kind}/`))
      .map((path) => where("id = {:id}", { id: path.split("/")[2] }))
      .join(" || ");
  const found = await find(filterOf, signal);
  return found.sort((a, b) => paths.indexOf(a.href) - paths.indexOf(b.href));
}

async function findMatching(text: string, paths: string[], signal: AbortSignal) {
  const filters = {
    clusters: where("name ~ {:text}", { text }),
    networks: where("name ~ {:text} || cidr ~ {:text}", { text }),
    machines: machineSearch(text),
  };
  const rank = ({ href, label, detail }: Destination) =>
    2 * Number(label === text || detail === text) + Number(paths.includes(href));
  return (await find((kind) => filters[kind], signal)).sort((a, b) => rank(b) - rank(a));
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
