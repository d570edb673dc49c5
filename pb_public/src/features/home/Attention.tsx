import { useState } from "react";
import { Link } from "wouter";
import { Findings } from "@/features/clusters/Findings";
import { TextButton } from "@/ui/Button";
import { Panel, PanelNote } from "@/ui/Panel";
import { Status } from "@/ui/Status";
import type { Cause, Overview } from "./overview";

const AT_FIRST = 5;

function Source({ cause: { cluster, cluster_name, network, network_name } }: { cause: Cause }) {
  if (cluster_name) return <Link href={`/clusters/${cluster}`}>{cluster_name}</Link>;
  return network_name && <Link href={`/networks/${network}`}>{network_name}</Link>;
}

/** What is wrong anywhere in the fleet, worst first. */
export function Attention({ overview: { causes, causes_total } }: { overview: Overview }) {
  const [expanded, setExpanded] = useState(false);
  const toggle = causes.length > AT_FIRST && (
    <TextButton aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
      {expanded ? "Show fewer" : `Show ${causes.length - AT_FIRST} more`}
    </TextButton>
  );
  return (
    <Panel title="Needs attention" aside={toggle}>
      {causes.length === 0 && (
        <PanelNote>
          <Status tone="good" label="Nothing needs attention" />
        </PanelNote>
      )}
      <Findings
        findings={expanded ? causes : causes.slice(0, AT_FIRST)}
        source={(cause) => <Source cause={cause} />}
      />
      {expanded && causes_total > causes.length && (
        <p className="muted">
          These are the worst {causes.length} of {causes_total.toLocaleString("en")}. Each cluster's
          page lists all of its own.
        </p>
      )}
    </Panel>
  );
}
