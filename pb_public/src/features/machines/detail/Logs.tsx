import "./logs.css";
import { useMutation } from "@tanstack/react-query";
import { ScrollText } from "lucide-react";
import { useState } from "react";
import { route } from "@/api/client";
import { errorMessage } from "@/api/errors";
import { machineName } from "@/api/machines";
import type { Log, Machine, Service } from "@/api/types";
import { plural } from "@/lib/text";
import { Button } from "@/ui/Button";
import { Callout } from "@/ui/Status";
import { whyUnreadable } from "../readable";
import { LogView } from "./LogView";
import { Note } from "./parts";

const lineCounts = [200, 1000, 5000];

/** Offered on every machine, also where no snapshot lists its services. */
const basicLogs = ["kernel", "machined", "controller-runtime"];

export function Logs({ machine, services }: { machine: Machine; services: Service[] }) {
  const [wanted, setWanted] = useState({ service: "kernel", lines: 200 });
  const [log, setLog] = useState<Log>();
  // Not a query: nothing but a person's request may make the server call a node.
  const fetching = useMutation({
    mutationFn: (query: typeof wanted) => route<Log>(`/machines/${machine.id}/logs`, { query }),
  });

  function fetchLog(request: typeof wanted) {
    // Clear the old lines, so they never show under another service's name or beside an error.
    if (request.service !== wanted.service) setLog(undefined);
    fetching.mutate(request, { onSuccess: setLog, onError: () => setLog(undefined) });
  }

  function choose(change: Partial<typeof wanted>) {
    const request = { ...wanted, ...change };
    setWanted(request);
    if (!fetching.isIdle) fetchLog(request);
  }

  if (whyUnreadable(machine)) return <Note>Logs are unavailable. {whyUnreadable(machine)}</Note>;
  const names = new Set([...basicLogs, ...services.map(({ id }) => id), wanted.service]);
  return (
    <>
      <div className="row">
        <select
          className="control"
          aria-label="Service"
          value={wanted.service}
          onChange={({ target }) => choose({ service: target.value })}
        >
          {[...names].map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
        <select
          className="control"
          aria-label="Lines"
          value={wanted.lines}
          onChange={({ target }) => choose({ lines: Number(target.value) })}
        >
          {lineCounts.map((count) => (
            <option key={count} value={count}>
              Last {plural(count, "line")}
            </option>
          ))}
        </select>
        <Button icon={ScrollText} busy={fetching.isPending} onClick={() => fetchLog(wanted)}>
          Fetch logs
        </Button>
      </div>
      {fetching.error && <Callout tone="bad">{errorMessage(fetching.error)}</Callout>}
      {log ? (
        <LogView log={log} source={machineName(machine)} />
      ) : (
        fetching.isIdle && (
          <Note>Logs are fetched from the node when you ask, and never stored.</Note>
        )
      )}
    </>
  );
}
