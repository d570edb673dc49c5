import "./clusters.css";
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
function bySeverity(findings: Finding[] | null): Finding[] {
  const order = Object.keys(severities);
  return (findings ?? []).toSorted((a, b) => order.indexOf(a.severity) - order.indexOf(b.severity));
}

/** A cluster's current findings, each with its remedy. Renders nothing if there are none. */
export function ClusterFindings({ clusterId }: { clusterId: string }) {
  return (
    <Loaded query={useRecord("clusters", clusterId)}>
      {({ findings }) => <Findings findings={findings} />}
    </Loaded>
  );
}

export function Findings({ findings }: { findings: Finding[] | null }) {
  if (!findings?.length) return null;
  return (
    <ul className="findings card" aria-label="Findings">
      {bySeverity(findings).map(({ code, severity, machine, message, remedy }) => (
        <li key={`${code} ${machine} ${message}`}>
          <Status {...severities[severity]} />
          <div>
            <p>{message}</p>
            <p className="muted">{remedy}</p>
          </div>
        </li>
      ))}
    </ul>
  );
}
