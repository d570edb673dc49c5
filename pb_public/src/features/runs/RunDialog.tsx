import { useMutation } from "@tanstack/react-query";
import { Radar, RefreshCw } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Run } from "@/api/types";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions, useOpenDialog } from "@/ui/Dialog";
import { Loaded } from "@/ui/States";
import { toastError } from "@/ui/Toast";
import { startRun, useActiveRun, useLastRunId } from "./api";
import { runWords } from "./outcomes";
import { RunReport } from "./RunReport";

export interface RunTargetProps {
  kind: Run["kind"];
  /** The network that is scanned, or the cluster that is synced. */
  target: { id: string; name: string };
  /** Added to the report. */
  children?: ReactNode;
}

/** The report of the given run, or else of the target's newest. */
export function RunDialog({ runId, ...props }: RunTargetProps & { runId?: string }) {
  const { kind, target, children } = props;
  return (
    <Dialog wide title={`${runWords[kind].name} of ${target.name}`}>
      {runId ? <RunReport runId={runId}>{children}</RunReport> : <LastReport {...props} />}
      <DialogActions closeLabel="Close">
        <Link
          className="button"
          data-variant="primary"
          href={`/machines?${kind === "scan" ? "network" : "cluster"}=${target.id}`}
        >
          View machines
        </Link>
      </DialogActions>
    </Dialog>
  );
}

function LastReport({ kind, target, children }: RunTargetProps) {
  return (
    <Loaded query={useLastRunId(kind, target.id)}>
      {(runId) =>
        runId ? (
          <RunReport runId={runId}>{children}</RunReport>
        ) : (
          <p className="muted">There has been no {kind} yet.</p>
        )
      }
    </Loaded>
  );
}

/** Starts a run and opens its report. */
export function RunButton(props: RunTargetProps) {
  const open = useOpenDialog();
  const start = useMutation({
    mutationFn: () => startRun(props.kind, props.target.id),
    onSuccess: (run) => open(<RunDialog {...props} runId={run.id} />),
    onError: toastError,
  });
  return (
    <Button
      small
      icon={props.kind === "scan" ? Radar : RefreshCw}
      busy={start.isPending}
      onClick={() => start.mutate()}
    >
      {runWords[props.kind].start}
    </Button>
  );
}

/** A small progress bar while the target has a run under way, and the children otherwise. */
export function RunActivity({ kind, target, children }: RunTargetProps) {
  const run = useActiveRun(kind, target.id);
  if (!run) return children;
  return (
    <div className="run-progress" data-small>
      <span className="muted">{runWords[kind].running}…</span>
      <progress
        aria-label={`${runWords[kind].running} ${target.name}`}
        max={run.total || 1}
        value={run.done}
      />
    </div>
  );
}
