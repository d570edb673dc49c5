import "./States.css";
import type { UseQueryResult } from "@tanstack/react-query";
import { CloudAlert, LoaderCircle, Lock, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { errorMessage, statusOf } from "@/api/errors";
import { Button } from "./Button";
import { Callout } from "./Status";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  /** The next step. */
  action?: ReactNode;
  children: ReactNode;
}

/** Fills the place of content that is not there, and says why. */
export function Empty({ icon: Icon, title, action, children }: EmptyProps) {
  return (
    <div className="empty card">
      <span className="empty-icon">
        <Icon />
      </span>
      <h2>{title}</h2>
      <p className="muted">{children}</p>
      {action}
    </div>
  );
}

export function Loading() {
  return (
    <div className="loading" role="status">
      <LoaderCircle className="spin" />
      Loading…
    </div>
  );
}

/** The server answers the same for a deleted record and one that is not shared. */
export function NoPermission() {
  return (
    <Empty icon={Lock} title="Not available to you">
      It was deleted, or it is not shared with you. Its owner or an administrator can share it.
    </Empty>
  );
}

export function Failed({ error, onRetry }: { error: unknown; onRetry: () => void }) {
  return (
    <Empty
      icon={CloudAlert}
      title="Could not load this"
      action={<Button onClick={onRetry}>Try again</Button>}
    >
      {errorMessage(error)}
    </Empty>
  );
}

interface LoadedProps<Data> {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}

/** Renders a query's data, or its loading, error or no-permission state. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>) {
  if ([403, 404].includes(statusOf(query.error))) return <NoPermission />;
  if (query.data === undefined) {
    return query.error ? (
      <Failed error={query.error} onRetry={() => query.refetch()} />
    ) : (
      <Loading />
    );
  }
  return (
    <>
      {query.error && (
        <Callout tone="warning">This may be out of date. {errorMessage(query.error)}</Callout>
      )}
      {children(query.data)}
    </>
  );
}
