import "./sheets.css";
import { ArrowRight } from "lucide-react";
import type { ImportReport } from "@/api/types";
import { plural } from "@/lib/text";
import { Counts } from "@/ui/Counts";
import { Badge, Callout, NoValue } from "@/ui/Status";
import { Cell, type Column, Table } from "@/ui/Table";

const delimiters: Record<string, string> = { ",": "commas", ";": "semicolons", "\t": "tabs" };

/** What an import would do, or the rows that keep it from happening. */
export function ImportPreview({ report }: { report: ImportReport }) {
  return (
    <section className="stack" aria-label="Preview">
      <Columns report={report} />
      {report.error_count > 0 ? <BadRows report={report} /> : <Changes report={report} />}
    </section>
  );
}

function meaning({ field, label }: ImportReport["columns"][number]): string {
  if (label) return `label ${label}`;
  return field ?? "ignored";
}

function Columns({ report: { encoding, delimiter, columns } }: { report: ImportReport }) {
  return (
    <div>
      <p className="muted">
        Read as {encoding}
        {delimiter && `, separated by ${delimiters[delimiter] ?? delimiter}`}.
      </p>
      <ul className="sheet-columns row" aria-label="Columns">
        {columns.map((column, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: headers may repeat, and items hold no state
          <li key={index}>
            <Badge tone={column.ignored ? "neutral" : "info"}>
              <strong>{column.header || "No header"}</strong> <ArrowRight /> {meaning(column)}
            </Badge>
          </li>
        ))}
      </ul>
    </div>
  );
}

function BadRows({ report: { errors, error_count } }: { report: ImportReport }) {
  return (
    <Callout tone="bad">
      <strong>{plural(error_count, "row")} must be fixed before anything is imported.</strong>
      {errors.length < error_count && ` These are the first ${errors.length}.`}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: lets the keyboard scroll it */}
      <ul className="sheet-errors sheet-scroll" aria-label="Bad rows" tabIndex={0}>
        {errors.map(({ row, message }) => (
          <li key={`${row} ${message}`}>
            Row {row}: {message}
          </li>
        ))}
      </ul>
    </Callout>
  );
}

const columns: Column<ImportReport["rows"][number]>[] = [
  {
    header: "Machine",
    cell: ({ hostname, address }) => (
      <Cell detail={hostname && <span className="mono">{address}</span>}>
        <strong>{hostname || address}</strong>
      </Cell>
    ),
  },
  { header: "Row", cell: ({ row }) => row },
  {
    header: "Action",
    cell: ({ action }) =>
      action === "create" ? <Badge tone="good">Add</Badge> : <Badge tone="info">Update</Badge>,
  },
  { header: "Network", cell: ({ network }) => network || <NoValue /> },
  {
    header: "Changes",
    cell: ({ changes }) =>
      changes.length > 0 ? (
        <span className="sheet-changes">{changes.join("\n")}</span>
      ) : (
        <NoValue />
      ),
  },
];

function Changes({ report: { counts, rows } }: { report: ImportReport }) {
  const changing = counts.created + counts.updated;
  const shown = rows.map((row) => ({ ...row, id: String(row.row) }));
  return (
    <>
      <div role="status">
        <Counts
          counts={[
            { label: "To add", tone: "good", count: counts.created },
            { label: "To update", tone: "info", count: counts.updated },
            { label: "Unchanged", tone: "neutral", count: counts.unchanged },
          ]}
        />
      </div>
      {changing === 0 ? (
        <Callout tone="info">There is nothing to import: this file changes no machine.</Callout>
      ) : (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: lets the keyboard scroll it
        <section className="sheet-scroll" aria-label="Changes" tabIndex={0}>
          <Table label="Rows that change" columns={columns} rows={shown} />
        </section>
      )}
      {shown.length < changing && (
        <p className="muted">
          These are the first {shown.length} of {plural(changing, "row")} that change.
        </p>
      )}
    </>
  );
}
