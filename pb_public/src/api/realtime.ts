import { useEffect, useState } from "react";
import { pb, refresh } from "./client";

const THROTTLE_MS = 250;
const RETRY_MS = 3000;
const EVERYTHING = "*";

/** The queries that an event in each collection outdates. Add a line for a new collection. */
const outdates: Record<string, string[]> = {
  networks: ["networks", "machines"],
  clusters: ["clusters", "machines"],
  machines: ["machines"],
  runs: ["runs"],
  snapshots: ["snapshots"],
  events: ["events"],
  users: ["users"],
  // No event announces the records that a change of access hides or reveals.
  shares: [EVERYTHING],
  teams: [EVERYTHING],
};

/** Gathers outdated names and refetches them in batches, one batch at a time. */
function throttledRefresh(): (names: string[]) => void {
  const pending = new Set<string>();
  let draining = false;

  async function drain() {
    draining = true;
    while (pending.size > 0) {
      await new Promise((resolve) => setTimeout(resolve, THROTTLE_MS));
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

const outdate = throttledRefresh();

function subscribe(onConnect: () => void) {
  const collections = Object.entries(outdates).map(([name, names]) =>
    pb.collection<{ state?: string }>(name).subscribe(
      "*",
      ({ record }) => {
        // A run writes last_seen without events, so its end outdates everything.
        const runEnded = name === "runs" && record.state !== "running";
        outdate(runEnded ? [EVERYTHING] : names);
      },
      { fields: "id,state" },
    ),
  );
  return Promise.all([...collections, pb.realtime.subscribe("PB_CONNECT", onConnect)]);
}

/** Keeps every query current while mounted. Returns false while the connection is lost. */
export function useRealtime(): boolean {
  const [connected, setConnected] = useState(true);

  useEffect(() => {
    let timer: number | undefined;
    let stopped = false;

    function onConnect() {
      clearTimeout(timer);
      setConnected(true);
      // Events are never replayed.
      outdate([EVERYTHING]);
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

    // The server closes idle connections as a matter of course: complain only if it lasts.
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
