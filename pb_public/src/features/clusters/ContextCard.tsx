import "./clusters.css";
import { errorMessage, fieldErrors } from "@/api/errors";
import type { Cluster } from "@/api/types";
import { RunReport } from "@/features/runs/RunReport";
import { SiteCommand } from "@/features/runs/SiteCommand";
import { Age } from "@/ui/Age";
import { FieldRow, TextField } from "@/ui/Form";
import { Callout, Status } from "@/ui/Status";
import { ClusterFindings } from "./Findings";
import type { TalosContext } from "./talosconfig";

/** The form's state for one context of a talosconfig. */
export interface Draft {
  context: TalosContext;
  selected: boolean;
  name: string;
  endpoints: string;
  site: string;
  /** Why the cluster was not saved or, if it was, why its first sync did not start. */
  error?: unknown;
  cluster?: Cluster;
  runId?: string;
}

export const ENDPOINTS_HINT = "Addresses or names of control planes, separated by commas.";

export function CredentialSummary({ context: { role, expires } }: { context: TalosContext }) {
  return (
    <span className="muted">
      {role}, expires <Age time={expires} />
    </span>
  );
}

interface ContextCardProps {
  draft: Draft;
  onChange: (change: Partial<Draft>) => void;
}

export function ContextCard({ draft, onChange }: ContextCardProps) {
  const { context, selected } = draft;
  const errors = fieldErrors(draft.error);
  const otherError = draft.error ? errorMessage(draft.error, ["name", "endpoints", "site"]) : "";

  return (
    <section className="context-card card" aria-label={`Context ${context.name}`}>
      <div className="context-heading">
        <label className="row">
          <input
            type="checkbox"
            checked={selected}
            disabled={context.problem !== ""}
            onChange={(event) => onChange({ selected: event.target.checked })}
          />
          <strong>{context.name}</strong>
        </label>
        {!context.problem && <CredentialSummary context={context} />}
      </div>
      {context.problem && <Callout tone="warning">{context.problem}</Callout>}
      {context.notice && <Callout tone="warning">{context.notice}</Callout>}
      {selected && (
        <FieldRow>
          <TextField
            label="Cluster name"
            value={draft.name}
            error={errors.name}
            onChange={(event) => onChange({ name: event.target.value })}
          />
          <TextField
            label="Endpoints"
            mono
            optional={draft.site.trim() !== ""}
            value={draft.endpoints}
            hint={context.needs_endpoints && `This context names none. ${ENDPOINTS_HINT}`}
            error={errors.endpoints}
            onChange={(event) => onChange({ endpoints: event.target.value })}
          />
          <TextField
            label="Site"
            optional
            value={draft.site}
            hint="Only if this server cannot reach it."
            error={errors.site}
            onChange={(event) => onChange({ site: event.target.value })}
          />
        </FieldRow>
      )}
      {selected && otherError && <Callout tone="bad">{otherError}</Callout>}
    </section>
  );
}

/** A cluster that was just saved, with its first sync. */
export function AddedCard({ draft, cluster }: { draft: Draft; cluster: Cluster }) {
  return (
    <section className="context-card card" aria-label={`Context ${draft.context.name}`}>
      <div className="context-heading">
        <strong>{cluster.name}</strong>
        <Status tone="good" label="Added" />
      </div>
      {cluster.site && <SiteCommand kind="sync" target={cluster} />}
      {draft.runId && (
        <RunReport runId={draft.runId} brief>
          <ClusterFindings clusterId={cluster.id} />
        </RunReport>
      )}
      {draft.error !== undefined && (
        <Callout tone="warning">The first sync did not start. {errorMessage(draft.error)}</Callout>
      )}
    </section>
  );
}
