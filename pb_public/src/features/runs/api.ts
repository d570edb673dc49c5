import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { collection, refresh, route } from "@/api/client";
import { useAll, usePage, useRecord, where } from "@/api/records";
import type { Run } from "@/api/types";

export const WITHOUT_RESULTS =
  "id,kind,network,cluster,state,done,total,counts,error,created,finished";

const targets = { scan: "network", sync: "cluster" } as const;

/** The filter for the runs on a network or cluster. */
export function runsOf(kind: Run["kind"], targetId: string): string {
  return where(`${targets[kind]} = {:targetId}`, { targetId });
}

/** Starts a scan of a network or a sync of a cluster, or joins the one that is running. */
export async function startRun(kind: Run["kind"], targetId: string): Promise<Run> {
  const run = await route<Run>(`/${targets[kind]}s/${targetId}/${kind}`, { method: "POST" });
  void refresh(["runs"]);
  return run;
}

/** The run under way on a network or cluster, if any. All callers share one request. */
export function useActiveRun(kind: Run["kind"], targetId: string): Run | undefined {
  const { data } = useAll("runs", { filter: "state = 'running'", fields: WITHOUT_RESULTS });
  return data?.find((run) => run[targets[kind]] === targetId);
}

export function useRun(id: string) {
  return useRecord("runs", id, { fields: WITHOUT_RESULTS });
}

/** The id of the newest run on a network or cluster; null if there was none. */
export function useLastRunId(kind: Run["kind"], targetId: string) {
  const filter = runsOf(kind, targetId);
  return useQuery({
    // Not under "runs": a scheduled run must not replace the report that someone is reading.
    queryKey: ["last-run", kind, targetId],
    queryFn: async ({ signal }) => {
      const options = { filter, sort: "-sequence", fields: "id", skipTotal: true, signal };
      return (await collection("runs").getList(1, 1, options)).items[0]?.id ?? null;
    },
    staleTime: "static",
    gcTime: 0,
  });
}

/** The newest run, if it is under way or has begun since the caller appeared. */
export function useLiveRunId(kind: Run["kind"], targetId: string): string | undefined {
  const options = { filter: runsOf(kind, targetId), sort: "-sequence", fields: "id,state" };
  const { data, isFetchedAfterMount } = usePage("runs", 1, 1, options);
  const newest = data?.items[0];
  const [earlier, setEarlier] = useState<string>();
  if (earlier === undefined && data && isFetchedAfterMount) {
    setEarlier(newest && newest.state !== "running" ? newest.id : "");
  }
  return earlier === undefined || newest?.id === earlier ? undefined : newest?.id;
}

/** The results of a run that has ended. They never change, and may be large. */
export function useRunResults(id: string) {
  return useQuery({
    queryKey: ["run-results", id],
    queryFn: async ({ signal }) =>
      (await collection("runs").getOne(id, { fields: "results", signal })).results ?? [],
    staleTime: "static",
  });
}
