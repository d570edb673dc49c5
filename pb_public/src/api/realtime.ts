import { useEffect, useState } from "react";
import { pb, queryClient, refresh } from "./client";
import { statusOf } from "./errors";

const THROTTLE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;
const RETRY_MS = 3000;
const EVERYTHING = "*";

/** The queries to refetch after an event in each collection. Add a line for a new collection. */
const refetchOn: Record<string, string[]> = {
  networks: ["networks", "machines", "shares"],
  clusters: ["clusters", "machines", "intents", "shares"],
  machines: ["machines", "versions"],
  runs: ["runs"],
  intents: ["intents"],
  patches: ["patches"],
  snapshots: ["snapshots"],
  events: ["events"],
  users: ["users", "teams", "shares"],
  api_tokens: ["api_tokens"],
  webhooks: ["webhooks"],
  webhook_deliveries: ["webhook_deliveries"],
  // These also change who else has access, which the share dialog shows.
  shares: [EVERYTHING],
  teams: [EVERYTHING],
};

/** The queries to refetch when a run ends: it writes times without events, and clears overdue findings. */
const afterRun = ["runs", "networks", "clusters", "machines", "snapshots"];

/** Drops cached data that no page shows or that the server now refuses, so it cannot be shown again. */
function dropHiddenData(): void {
  queryClient.removeQueries({ type: "inactive" });
  for (const query of queryClient.getQueryCache().getAll()) {
    if ([403, 404].includes(statusOf(query.state.error))) query.setState({ data: undefined });
  }
}

/** No event announces the records that a change of access hides or reveals, so all are reread. */
async function onAccessChange(): Promise<void> {
  dropHiddenData();
  await refresh();
  // By then, the pages that were refused have unmounted their other queries.
  setTimeout(dropHiddenData, THROTTLE_MS);
}

let runEnds: number[] = [];

/** A scheduled round ends hundreds of runs. The more have ended lately, the rarer the refetches. */
function pause(): number {
  runEnds = runEnds.filter((end) => performance.now() - end < LONGEST_PAUSE_MS);
  return Math.min(LONGEST_PAUSE_MS, THROTTLE_MS * Math.max(1, runEnds.length));
}

/** Gathers outdated names and refetches them in batches, one batch at a time. */
function throttledRefresh(): (names: string[]) => void {
  const pending = new Set<string>();
  let draining = false;

  async function drain() {
    draining = true;
    while (pending.size > 0) {
      await new Promise((resolve) => setTimeout(resolve, pause()));
      const names = pending.has(EVERYTHING) ? undefined : [...pending];
      pending.clear();
      await refresh(names);
    }
    draining = false;
  }

  return (names) => {
    for (const name of names) pending.add(name);
    if (!draining) void drain();
  };
}

const refetchSoon = throttledRefresh();

interface Changed {
  id: string;
  state?: string;
  name?: string;
}

/** Every run saves its network or cluster, which is no reason to reread all their names. */
function altersNames(collection: string, action: string, { id, name }: Changed): boolean {
  if (collection !== "networks" && collection !== "clusters") return false;
  const known = queryClient.getQueryData<Changed[]>(["names", collection]);
  return action !== "update" || !known?.some((other) => other.id === id && other.name === name);
}

function subscribe(onConnect: () => void) {
  const collections = Object.entries(refetchOn).map(([name, names]) =>
    pb.collection<Changed>(name).subscribe(
      "*",
      ({ action, record }) => {
        const runEnded = name === "runs" && record.state !== "running";
        if (runEnded) runEnds.push(performance.now());
        refetchSoon(runEnded ? afterRun : names);
        // A paused or failed intent is among its cluster's findings, and on Home.
        if (name === "intents" && record.state !== "running") refetchSoon(["clusters", "machines"]);
        if (altersNames(name, action, record)) refetchSoon(["names"]);
      },
      { fields: "id,state,name" },
    ),
  );
  return Promise.all([
    ...collections,
    pb.realtime.subscribe("access", onAccessChange),
    // A runner started, stopped or reported a problem, which changes what intents wait for.
    pb.realtime.subscribe("runners", () =>
      refetchSoon(["runners", "intents", "clusters", "machines"]),
    ),
    pb.realtime.subscribe("PB_CONNECT", onConnect),
  ]);
}

/** Keeps every query current while mounted. Returns false while the connection is lost. */
export function useRealtime(): boolean {
  const [connected, setConnected] = useState(true);

  useEffect(() => {
    let timer: number | undefined;
    let stopped = false;
    let reconnecting = false;

    function onConnect() {
      clearTimeout(timer);
      setConnected(true);
      // Events are never replayed, and a missed one may have ended some access.
      if (reconnecting) void onAccessChange();
      else refetchSoon([EVERYTHING]);
      reconnecting = true;
    }

    // The SDK reconnects by itself, but only once a first connection has succeeded.
    async function connect() {
      try {
        await subscribe(onConnect);
      } catch {
        if (stopped) return;
        setConnected(false);
        await pb.realtime.unsubscribe();
        timer = setTimeout(connect, RETRY_MS);
      }
    }

    // The server closes idle connections routinely, so warn only if reconnecting takes long.
    pb.realtime.onDisconnect = (subscriptions) => {
      if (subscriptions.length > 0) timer = setTimeout(() => setConnected(false), RETRY_MS);
    };
    void connect();

    return () => {
      stopped = true;
      clearTimeout(timer);
      void pb.realtime.unsubscribe();
    };
  }, []);

  return connected;
}
