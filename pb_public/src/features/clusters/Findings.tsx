import "./clusters.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useRecord } from "@/api/records";
import type { Finding } from "@/api/types";
import { Loaded } from "@/ui/States";
import { Status, type StatusProps } from "@/ui/Status";

const severities: Record<Finding["severity"], StatusProps> = {
  error: { label: "Error", tone: "bad" },
  warning: { label: "Warning", tone: "warning" },
  info: { label: "Note", tone: "info" },
};

/** The findings, gravest first. */
function bySeverity<Item extends Finding>(findings: Item[]): Item[] {
  const order = Object.keys(severities);
  return findings.toSorted((a, b) => order.indexOf(a.severity) - order.indexOf(b.severity));
}

/** A cluster's current findings, each with its remedy. Renders nothing if there are none. */
export function ClusterFindings({ clusterId }: { clusterId: string }) {
  return (
    <Loaded query={useRecord("clusters", clusterId)}>
      {({ findings }) => <Findings findings={findings} />}
    </Loaded>
  );
}

/** Sets what stands between backticks as code. */
function withCode(text: string): ReactNode[] {
  return text.split(/`([^`]+)`/).map((part, index) =>
    // biome-ignore lint/suspicious/noArrayIndexKey: the parts of a sentence never move
    index % 2 ? <code key={index}>{part}</code> : part,
  );
}

interface FindingsProps<Item> {
  findings: Item[] | null;
  /** Says where a finding comes from, in a list that spans the fleet. */
  source?: (finding: Item) => ReactNode;
}

export function Findings<Item extends Finding>({ findings, source }: FindingsProps<Item>) {
  if (!findings?.length) return null;
  return (
    <ul className="findings card" aria-label="Findings">
      {bySeverity(findings).map((finding, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: two clusters may have the very same finding
        <li key={index}>
          <Status {...severities[finding.severity]} />
          <div>
            <p>{finding.message}</p>
            <p className="muted">{withCode(finding.remedy)}</p>
          </div>
          <span className="finding-links">
            {source?.(finding)}
            {finding.machine && <Link href={`/machines/${finding.machine}`}>View machine</Link>}
          </span>
        </li>
      ))}
    </ul>
  );
}
