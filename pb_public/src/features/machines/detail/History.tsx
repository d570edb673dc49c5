import { useState } from "react";
import { usePage, where } from "@/api/records";
import type { Machine } from "@/api/types";
import { Age } from "@/ui/Age";
import { Pager } from "@/ui/Pager";
import { Loaded } from "@/ui/States";
import { Badge } from "@/ui/Status";
import { clusterHidden } from "../readable";
import { Note } from "./parts";

const PER_PAGE = 20;

export function History({ machine }: { machine: Machine }) {
  const [page, setPage] = useState(1);
  const events = usePage("events", page, PER_PAGE, {
    filter: where("machine = {:id}", { id: machine.id }),
    sort: "-created,-@rowid",
  });
  return (
    <Loaded query={events}>
      {(list) => (
        <>
          {clusterHidden(machine) && (
            <p className="muted">What was learned through its cluster is not shared with you.</p>
          )}
          {list.totalItems === 0 ? (
            <Note>No changes to show.</Note>
          ) : (
            <>
              <ol className="machine-history card">
                {list.items.map(({ id, action, message, actor_name, created }) => (
                  <li key={id}>
                    <span>
                      <Badge>{action.replace(/^machine\./, "")}</Badge>
                    </span>
                    <p>{message}</p>
                    <span className="muted">
                      {actor_name && `${actor_name}, `}
                      <Age time={created} />
                    </span>
                  </li>
                ))}
              </ol>
              <Pager list={list} noun="event" onPage={setPage} />
            </>
          )}
        </>
      )}
    </Loaded>
  );
}
