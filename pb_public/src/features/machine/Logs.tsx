import "./logs.css";
import { useMutation } from "@tanstack/react-query";
import { ScrollText } from "lucide-react";
import { useState } from "react";
import { route } from "@/api/client";
import { errorMessage } from "@/api/errors";
import type { Log, Service } from "@/api/snapshot";
import type { Machine } from "@/api/types";
import { machineName } from "@/features/machines/display";
import { plural } from "@/lib/text";
import { Button } from "@/ui/Button";
import { Callout } from "@/ui/Status";
import { LogView } from "./LogView";
import { Note } from "./parts";
import { obstacle } from "./reach";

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
    // Lines never stand under another service's name, nor under an error as if they were fresh.
    if (request.service !== wanted.service) setLog(undefined);
    fetching.mutate(request, { onSuccess: setLog, onError: () => setLog(undefined) });
  }

  function choose(change: Partial<typeof wanted>) {
    const request = { ...wanted, ...change };
    setWanted(request);
    if (!fetching.isIdle) fetchLog(request);
  }

  if (obstacle(machine)) return <Note>Logs are unavailable. {obstacle(machine)}</Note>;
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
