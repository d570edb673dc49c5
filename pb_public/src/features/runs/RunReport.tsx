import "./runs.css";
import { type ReactNode, useState } from "react";
import type { Run, RunResult } from "@/api/types";
import { Age } from "@/ui/Age";
import { Counts } from "@/ui/Counts";
import { Pager } from "@/ui/Pager";
import { Loaded } from "@/ui/States";
import { Callout, NoValue, Status } from "@/ui/Status";
import { Cell, type Column, Table } from "@/ui/Table";
import { useRun, useRunResults } from "./api";
import { outcomes, runWords } from "./outcomes";

const PER_PAGE = 10;

interface RunReportProps {
  runId: string;
  /** Leaves out the row for each machine. */
  brief?: boolean;
  /** Shown beneath the counts once the run has ended. */
  children?: ReactNode;
}

/** A run's live progress, then its report. */
export function RunReport({ runId, brief, children }: RunReportProps) {
  return (
    <Loaded query={useRun(runId)}>
      {(run) =>
        run.state === "running" ? (
          <Progress run={run} />
        ) : (
          <>
            <Summary run={run} />
            {children}
            {run.state === "done" && !brief && <Results run={run} />}
          </>
        )
      }
    </Loaded>
  );
}

function Progress({ run: { kind, done, total } }: { run: Run }) {
  const words = runWords[kind];
  return (
    <div className="run-progress">
      <strong>{words.running}…</strong>
      <span className="muted">
        {total > 0 &&
          `${done.toLocaleString("en")} of ${total.toLocaleString("en")} ${words.steps}`}
      </span>
      <progress aria-label={`${words.name} progress`} max={total || 1} value={done} />
    </div>
  );
}

function Summary({ run }: { run: Run }) {
  const { name } = runWords[run.kind];
  if (run.state === "failed") {
    return (
      <Callout tone="bad">
        <strong>
          {name} failed <Age time={run.finished || run.created} />.
        </strong>{" "}
        {run.error}
      </Callout>
    );
  }
  return (
    <>
      <p role="status">
        {name} finished <Age time={run.finished} />.
      </p>
      <Counts
        counts={Object.entries(outcomes[run.kind]).map(([outcome, display]) => ({
          ...display,
          count: run.counts?.[outcome] ?? 0,
        }))}
      />
    </>
  );
}

function resultColumns(kind: Run["kind"]): Column<RunResult>[] {
  return [
    {
      header: "Machine",
      cell: ({ hostname, address }) => (
        <Cell detail={hostname && <span className="mono">{address}</span>}>
          {hostname || <span className="mono">{address}</span>}
        </Cell>
      ),
    },
    {
      header: "Outcome",
      cell: ({ outcome }) => <Status tone="neutral" label={outcome} {...outcomes[kind][outcome]} />,
    },
    { header: "Detail", cell: ({ detail }) => detail || <NoValue /> },
  ];
}

function Results({ run }: { run: Run }) {
  const [page, setPage] = useState(1);
  const order = Object.keys(outcomes[run.kind]);

  return (
    <Loaded query={useRunResults(run.id)}>
      {(results) => {
        if (results.length === 0) return <p className="muted">No Talos host was seen.</p>;
        const rows = results
          .map((result, index) => ({ ...result, id: String(index) }))
          .sort((a, b) => order.indexOf(a.outcome) - order.indexOf(b.outcome))
          .slice((page - 1) * PER_PAGE, page * PER_PAGE);
        const list = { page, perPage: PER_PAGE, totalItems: results.length };
        return (
          <>
            <Table label="Results" columns={resultColumns(run.kind)} rows={rows} />
            {results.length > PER_PAGE && <Pager list={list} noun="result" onPage={setPage} />}
          </>
        );
      }}
    </Loaded>
  );
}
