import { History } from "lucide-react";
import type { Run } from "@/api/types";
import { parseTime } from "@/lib/time";
import { useListParams } from "@/lib/useListParams";
import { Age } from "@/ui/Age";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { RecordTable, useListPage } from "@/ui/RecordTable";
import { Empty } from "@/ui/States";
import { Badge, NoValue, Status, type StatusProps } from "@/ui/Status";
import type { Column } from "@/ui/Table";
import { runsOf, WITHOUT_RESULTS } from "./api";
import { outcomes, runWords } from "./outcomes";
import { RunDialog, type RunTargetProps } from "./RunDialog";

const states: Record<Run["state"], StatusProps> = {
  running: { label: "Running", tone: "info" },
  done: { label: "Done", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
};

function duration({ created, finished }: Run) {
  if (!finished) return <NoValue />;
  const milliseconds = parseTime(finished).getTime() - parseTime(created).getTime();
  return milliseconds < 1000 ? "Under 1 s" : `${Math.round(milliseconds / 1000)} s`;
}

function result({ kind, state, counts, error }: Run) {
  if (state !== "done") return error || <NoValue />;
  const found = Object.entries(outcomes[kind]).filter(([outcome]) => counts?.[outcome]);
  if (found.length === 0) return <span className="muted">No Talos host seen</span>;
  return (
    <div className="row">
      {found.map(([outcome, { label, tone }]) => (
        <Badge key={outcome} tone={tone}>
          {counts?.[outcome]?.toLocaleString("en")} {label.toLowerCase()}
        </Badge>
      ))}
    </div>
  );
}

const columns: Column<Run>[] = [
  { header: "Started", cell: ({ created }) => <Age time={created} /> },
  { header: "State", cell: ({ state }) => <Status {...states[state]} /> },
  { header: "Took", cell: duration },
  { header: "Result", cell: result },
];

/** A network's scans or a cluster's syncs, newest first. */
export function PastRuns({ kind, target }: RunTargetProps) {
  const open = useOpenDialog();
  const runs = useListPage("runs", useListParams(), {
    filter: runsOf(kind, target.id),
    fields: WITHOUT_RESULTS,
    sort: "-sequence",
    perPage: 20,
  });
  return (
    <RecordTable
      list={runs}
      label={`${runWords[kind].name}s`}
      noun={kind}
      columns={columns}
      actions={({ id }) => (
        <Button small onClick={() => open(<RunDialog kind={kind} target={target} runId={id} />)}>
          Report
        </Button>
      )}
      empty={
        <Empty icon={History} title={`No ${kind}s yet`}>
          Each {kind} of {target.name} leaves its report here.
        </Empty>
      }
    />
  );
}
