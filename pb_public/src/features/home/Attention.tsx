import { useState } from "react";
import { Link } from "wouter";
import type { Overview } from "@/api/types";
import { Findings } from "@/features/clusters/Findings";
import { TextButton } from "@/ui/Button";
import { Panel, PanelNote } from "@/ui/Panel";
import { Status } from "@/ui/Status";

const SHOWN_AT_FIRST = 5;

type Cause = Overview["causes"][number];

function Source({ cause: { cluster, cluster_name, network, network_name } }: { cause: Cause }) {
  if (cluster_name) return <Link href={`/clusters/${cluster}`}>{cluster_name}</Link>;
  return network_name && <Link href={`/networks/${network}`}>{network_name}</Link>;
}

/** What is wrong anywhere in the fleet, worst first. */
export function Attention({ overview: { causes, causes_total } }: { overview: Overview }) {
  const [expanded, setExpanded] = useState(false);
  const toggle = causes.length > SHOWN_AT_FIRST && (
    <TextButton aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
      {expanded ? "Show fewer" : `Show ${causes.length - SHOWN_AT_FIRST} more`}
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
        findings={expanded ? causes : causes.slice(0, SHOWN_AT_FIRST)}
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
