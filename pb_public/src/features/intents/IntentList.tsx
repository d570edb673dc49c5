import { ClipboardList, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { OPEN_INTENTS } from "@/api/intents";
import { userName } from "@/api/people";
import { allOf, useNameList, where } from "@/api/records";
import type { Intent, User } from "@/api/types";
import { type ListParams, useListParams } from "@/lib/useListParams";
import { Age } from "@/ui/Age";
import { choicesOf, type Facet, FacetMenu, FilterChips } from "@/ui/Filters";
import { RecordTable, useListPage } from "@/ui/RecordTable";
import { Empty } from "@/ui/States";
import { NoValue, Status } from "@/ui/Status";
import { Cell, type Column } from "@/ui/Table";
import { intentTitle, kindOf, kinds } from "./kinds";
import { detailOf, states, statusOfIntent } from "./states";

/** The fields that an intent's title and state need. */
const titleFields = [
  "id",
  "kind",
  "state",
  "params.version",
  "cluster_name",
  "expand.cluster.name",
  "expand.machine.id",
  "expand.machine.hostname",
  "expand.machine.address",
];

/** The query options for a list. Diffs can be large, so of the plan only the blockers are read. */
export const listOptions = {
  expand: "cluster,machine,requested_by,approved_by,after.cluster,after.machine",
  fields: [
    ...titleFields,
    ...titleFields.map((field) => `expand.after.${field}`),
    "created,waiting,waiting_reason,steps,plan.blockers,expand.requested_by,expand.approved_by",
  ].join(","),
};

const person = (user?: User): ReactNode => (user ? userName(user) : <NoValue />);

const columns: Column<Intent>[] = [
  {
    header: "Intent",
    cell: (intent) => {
      const Icon = kindOf(intent.kind).icon;
      return (
        <Link className="intent-link" href={`/intents/${intent.id}`}>
          <Icon />
          <strong>{intentTitle(intent)}</strong>
        </Link>
      );
    },
  },
  {
    header: "State",
    sort: "state",
    cell: (intent) => (
      <Cell detail={<span className="intent-detail">{detailOf(intent)}</span>}>
        <Status {...statusOfIntent(intent)} />
      </Cell>
    ),
  },
  { header: "Requested by", cell: ({ expand }) => person(expand?.requested_by) },
  { header: "Approved by", cell: ({ expand }) => person(expand?.approved_by) },
  { header: "Requested", sort: "created", cell: ({ created }) => <Age time={created} /> },
];

function filterOf(facets: Facet[], params: ListParams): string {
  return allOf(
    ...facets.map(({ name }) => {
      const value = params.get(name);
      if (name === "state" && value === "open") return OPEN_INTENTS;
      return value && where(`${name} = {:value}`, { value });
    }),
  );
}

/** Intents, newest first, with their filters in the URL: all, or those of one cluster. */
export function IntentList({ cluster }: { cluster?: string }) {
  const params = useListParams();
  const clusters = useNameList("clusters").data ?? [];
  const facets: Facet[] = [
    {
      name: "state",
      label: "State",
      choices: [{ id: "open", name: "Open" }, ...choicesOf(states)],
    },
    { name: "kind", label: "Kind", choices: choicesOf(kinds) },
    ...(cluster ? [] : [{ name: "cluster", label: "Cluster", choices: clusters }]),
  ];
  const chosen = filterOf(facets, params);
  const filter = allOf(chosen, cluster ? where("cluster = {:cluster}", { cluster }) : "");
  const list = useListPage("intents", params, {
    ...listOptions,
    filter,
    sort: "-created",
    perPage: 25,
  });

  const empty = chosen ? (
    <Empty icon={SearchX} title="No intent matches">
      Remove a filter to see more.
    </Empty>
  ) : (
    <Empty icon={ClipboardList} title="No intents yet">
      Assign a <Link href="/machines?lifecycle=maintenance&status=unassigned">blank machine</Link>,
      unassign a member or upgrade a cluster, and the request appears here with its plan.
    </Empty>
  );

  return (
    <>
      {(chosen || !list.empty) && (
        <search className="filters">
          <div className="row">
            {facets.map((facet) => (
              <FacetMenu key={facet.name} facet={facet} params={params} />
            ))}
          </div>
          <FilterChips facets={facets} params={params} />
        </search>
      )}
      <RecordTable list={list} label="Intents" noun="intent" columns={columns} empty={empty} />
    </>
  );
}
