import { useQuery } from "@tanstack/react-query";
import { collection } from "@/api/client";
import { allOf, useAll, useNameList, where } from "@/api/records";
import type { HistoryEvent } from "@/api/types";
import type { ListParams } from "@/lib/useListParams";
import type { Facet } from "@/ui/Filters";

/** The value of `person` for what scans and syncs noticed. */
const NOBODY = "none";

/** The first word of an action. */
const kinds = [
  { id: "machine", name: "Machines" },
  { id: "network", name: "Networks" },
  { id: "cluster", name: "Clusters" },
  { id: "intent", name: "Intents" },
  { id: "patch", name: "Patches" },
  { id: "share", name: "Shares" },
  { id: "team", name: "Teams" },
  { id: "user", name: "Users" },
  { id: "token", name: "API tokens" },
  { id: "webhook", name: "Webhooks" },
];

/** The filter that each URL parameter stands for. */
const expressions = {
  kind: "action ~ {:prefix}",
  person: "actor = {:value} || removed_actor = {:value}",
  network: "network = {:value}",
  cluster: "cluster = {:value}",
  subject: "subject_id = {:value}",
};

/** The server-side filter for the parameters in the URL; "" if there are none. */
export function activityFilter(params: ListParams): string {
  return allOf(
    ...Object.entries(expressions).map(([name, expression]) => {
      const value = params.get(name);
      if (name === "person" && value === NOBODY) return "actor_name = ''";
      return value && where(expression, { value, prefix: `${value}.%` });
    }),
  );
}

/** The deleted users or teams, named by their deletion event, which is kept longer than their others. */
function useRemoved(kind: "user" | "team") {
  const filter = where("action = {:action}", { action: `${kind}.deleted` });
  const options = { filter, fields: "subject_id,subject_name", sort: "subject_name" };
  const events = useQuery({
    // Not under "events": every new event would repeat this search of the history.
    queryKey: [`${kind}s`, "removed"],
    queryFn: ({ signal }) => collection("events").getFullList({ ...options, signal }),
  });
  return (events.data ?? []).map(({ subject_id, subject_name }) => ({
    id: subject_id,
    name: `${subject_name} (removed)`,
  }));
}

/** The facets that have a menu. A subject is chosen in its row instead. */
export function useActivityFacets(): Facet[] {
  const users = useAll("users", { fields: "id,name,email", sort: "name,email" }).data ?? [];
  const networks = useNameList("networks").data ?? [];
  const clusters = useNameList("clusters").data ?? [];
  const people = [
    ...users.map(({ id, name, email }) => ({ id, name: name || email })),
    ...useRemoved("user"),
  ];
  return [
    { name: "kind", label: "Kind", choices: kinds },
    { name: "person", label: "Person", choices: [...people, { id: NOBODY, name: "Automatic" }] },
    { name: "network", label: "Network", choices: networks },
    { name: "cluster", label: "Cluster", choices: clusters },
  ];
}

/** The names of the records that events refer to by id, as far as the user can see them. */
export function useNames(facets: Facet[]): Map<string, string> {
  const teams = useAll("teams", { fields: "id,name", sort: "name" }).data ?? [];
  const records = facets.flatMap(({ name, choices }) => (name === "kind" ? [] : choices));
  const named = [...records, ...teams, ...useRemoved("team")].filter(({ id }) => id !== NOBODY);
  return new Map(named.map(({ id, name }) => [id, name]));
}

/** The parameter that shows only an event's subject. For a share, that is the network or cluster that it shares. */
export function subjectParam(event: HistoryEvent): [name: string, value: string] {
  if (event.subject === "shares" && event.network) return ["network", event.network];
  if (event.subject === "shares" && event.cluster) return ["cluster", event.cluster];
  return ["subject", event.subject_id];
}

/** Names the subject from its newest event, since the record itself may be gone. */
export function subjectFacet([newest]: HistoryEvent[]): Facet {
  const choices = newest ? [{ id: newest.subject_id, name: newest.subject_name }] : [];
  return { name: "subject", label: "Subject", choices };
}
