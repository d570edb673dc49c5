import "./clusters.css";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { useRecord } from "@/api/records";
import type { Cluster, Finding, Schemas } from "@/api/types";
import { TextButton } from "@/ui/Button";
import { Loaded } from "@/ui/States";
import { Status, type StatusProps } from "@/ui/Status";
import { Remedy } from "./Remedy";

const severities: Record<Finding["severity"], StatusProps> = {
  error: { label: "Error", tone: "bad" },
  warning: { label: "Warning", tone: "warning" },
  info: { label: "Note", tone: "info" },
};

/** A cluster's current findings, each with its remedy. Renders nothing if there are none. */
export function ClusterFindings({ clusterId }: { clusterId: string }) {
  return (
    <Loaded query={useRecord("clusters", clusterId)}>
      {(cluster) => <Findings findings={concernsOf(cluster)} />}
    </Loaded>
  );
}

/** Renders text between backticks as code. */
function withCode(text: string): ReactNode[] {
  return text.split(/`([^`]+)`/).map((part, index) =>
    // biome-ignore lint/suspicious/noArrayIndexKey: the parts of a sentence never move
    index % 2 ? <code key={index}>{part}</code> : part,
  );
}

/** A finding with its cluster or network. With `findings`, it groups several that have one cause. */
export type Concern = Finding & { cluster: string } & Partial<Schemas["Concern"]>;

interface FindingsProps<Item> {
  findings: Item[];
  /** Says where a finding comes from, in a list that spans the fleet. */
  source?: (finding: Item) => ReactNode;
}

export function Findings<Item extends Concern>({ findings, source }: FindingsProps<Item>) {
  if (findings.length === 0) return null;
  return (
    <ul className="findings card" aria-label="Findings">
      {keyed(findings).map(([key, finding]) => (
        <li key={key}>
          <Status {...severities[finding.severity]} />
          <Body finding={finding} source={source?.(finding)} />
        </li>
      ))}
    </ul>
  );
}

/** A cluster's own findings, as concerns. */
export function concernsOf({ id, findings }: Cluster): Concern[] {
  return (findings ?? []).map((finding) => ({ ...finding, cluster: id }));
}

/** React keys that survive a refetch, so that an open group stays open when its count changes. */
function keyed<Item extends Concern>(findings: Item[]): [string, Item][] {
  const seen = new Map<string, number>();
  return findings.map((finding) => {
    const key = [finding.cluster, finding.network, finding.code, finding.machine].join();
    seen.set(key, (seen.get(key) ?? 0) + 1);
    return [`${key} ${seen.get(key)}`, finding];
  });
}

function Body({ finding, source }: { finding: Concern; source?: ReactNode }) {
  const [unfolded, setUnfolded] = useState(false);
  const { count = 1 } = finding;
  const findings = finding.findings ?? [];
  return (
    <>
      <div>
        <p>{finding.message}</p>
        <p className="muted">{withCode(finding.remedy)}</p>
      </div>
      <span className="finding-links">
        {source}
        {finding.machine && <Link href={`/machines/${finding.machine}`}>View machine</Link>}
        {count > 1 && (
          <TextButton aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
            {unfolded ? "Hide" : "Show"} each
          </TextButton>
        )}
        <Remedy finding={finding} />
      </span>
      {unfolded && count > 1 && (
        <ul aria-label="Each finding">
          {keyed(findings.filter(({ message }) => message !== finding.message)).map(
            ([key, each]) => (
              <li key={key}>
                <Body finding={each} />
              </li>
            ),
          )}
          {count > findings.length && (
            <li className="muted">And {count - findings.length} more.</li>
          )}
        </ul>
      )}
    </>
  );
}
