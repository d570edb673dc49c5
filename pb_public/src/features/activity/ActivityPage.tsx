import "./activity.css";
import { History, ListFilter, SearchX } from "lucide-react";
import { Link } from "wouter";
import { usePage } from "@/api/records";
import { useUser } from "@/api/session";
import type { HistoryEvent } from "@/api/types";
import { useListParams } from "@/lib/useListParams";
import { Age } from "@/ui/Age";
import { Button } from "@/ui/Button";
import { FacetMenu, FilterChips } from "@/ui/Filters";
import { Page } from "@/ui/Page";
import { Pager } from "@/ui/Pager";
import { Empty, Loaded } from "@/ui/States";
import { Badge } from "@/ui/Status";
import { Change } from "./Change";
import { activityFilter, subjectFacet, subjectParam, useActivityFacets, useNames } from "./filters";

const PER_PAGE = 50;

export function ActivityPage() {
  const params = useListParams();
  const facets = useActivityFacets();
  const names = useNames(facets);
  const filter = activityFilter(params);
  const events = usePage("events", params.page, PER_PAGE, { filter, sort: "-created,-@rowid" });

  const empty = filter ? (
    <Empty icon={SearchX} title="No activity matches">
      Remove a filter to see more. Old events are deleted in time.
    </Empty>
  ) : (
    <Empty icon={History} title="No activity yet">
      What people do, and what scans and syncs notice, appears here.
    </Empty>
  );

  return (
    <Page title="Activity" description="Who did or saw what, on everything that you can see.">
      <search className="filters">
        <div className="row">
          {facets.map((facet) => (
            <FacetMenu key={facet.name} facet={facet} params={params} />
          ))}
        </div>
        <FilterChips facets={[...facets, subjectFacet(events.data?.items ?? [])]} params={params} />
      </search>
      <Loaded query={events}>
        {(list) =>
          list.totalItems === 0 ? (
            empty
          ) : (
            <>
              <ol className="activity-list card" aria-label="Events">
                {list.items.map((event) => (
                  <Entry
                    key={event.id}
                    event={event}
                    names={names}
                    onNarrow={() => params.set(...subjectParam(event))}
                  />
                ))}
              </ol>
              <Pager list={list} noun="event" onPage={params.setPage} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

/** The page of an event's subject, while there is one that the user may open. */
function subjectPage(event: HistoryEvent, admin: boolean): string | false | undefined {
  const { subject, machine, network, cluster } = event;
  const networkPage = network && `/networks/${network}`;
  const clusterPage = cluster && `/clusters/${cluster}`;
  return {
    machines: machine && `/machines/${machine}`,
    networks: networkPage,
    clusters: clusterPage,
    shares: networkPage || clusterPage,
    intents: `/intents/${event.subject_id}`,
    patches: clusterPage && `${clusterPage}/patches`,
    teams: "/teams",
    users: admin && "/users",
    webhooks: admin && "/webhooks",
  }[subject];
}

interface EntryProps {
  event: HistoryEvent;
  names: Map<string, string>;
  onNarrow: () => void;
}

function Entry({ event, names, onNarrow }: EntryProps) {
  const href = subjectPage(event, useUser().role === "admin");
  const name = event.subject_name || event.subject_id;
  return (
    <li>
      <div className="activity-kind">
        <Badge>{event.action.replace(".", " · ")}</Badge>
      </div>
      <div className="activity-what">
        <div>
          <strong>{href ? <Link href={href}>{name}</Link> : name}</strong> {event.message}
        </div>
        <Change before={event.before} after={event.after} names={names} />
      </div>
      <div className="activity-who muted">
        {event.actor_name || "Automatic"}, <Age time={event.created} />
      </div>
      {event.subject_id && (
        <Button
          small
          variant="ghost"
          icon={ListFilter}
          aria-label={`Show only ${name}`}
          title={`Show only ${name}`}
          onClick={onNarrow}
        />
      )}
    </li>
  );
}
