import "./home.css";
import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { route } from "@/api/client";
import type { Overview } from "@/api/types";
import { plural } from "@/lib/text";
import { Page } from "@/ui/Page";
import { Tiles } from "@/ui/Panel";
import { Loaded } from "@/ui/States";
import { Cell } from "@/ui/Table";
import { Attention } from "./Attention";
import { BlankMachines } from "./BlankMachines";
import { Capacity } from "./Capacity";
import { FirstSteps } from "./FirstSteps";
import { Versions } from "./Versions";

function useOverview() {
  return useQuery({
    // Under "machines", which events of networks and clusters refetch too.
    queryKey: ["machines", "overview"],
    queryFn: ({ signal }) => route<Overview>("/overview", { signal }),
    // No event announces that a scan or sync has become overdue.
    refetchInterval: 60_000,
  });
}

export function HomePage() {
  return (
    <Page
      title="Fleet"
      description="What needs attention, what runs where, and what is ready for use."
    >
      <Loaded query={useOverview()}>
        {(overview) =>
          overview.counts.machines + overview.counts.clusters === 0 ? (
            <>
              <FirstSteps hasNetwork={overview.counts.networks > 0} />
              {overview.causes_total > 0 && <Attention overview={overview} />}
            </>
          ) : (
            <Dashboard overview={overview} />
          )
        }
      </Loaded>
    </Page>
  );
}

function Dashboard({ overview }: { overview: Overview }) {
  return (
    <>
      <Counts overview={overview} />
      <div className="home-columns">
        <div className="stack">
          <Attention overview={overview} />
          <Versions clusters={overview.versions} />
        </div>
        <div className="stack">
          <Capacity capacity={overview.capacity} />
          <BlankMachines />
        </div>
      </div>
    </>
  );
}

function Counts({ overview: { counts, capacity, versions } }: { overview: Overview }) {
  const ready = versions.filter(({ status }) => status === "ready").length;
  const figure = (count: number, noun: string, href: string, detail: string) => (
    <Cell detail={detail}>
      <Link className="tile-figure" href={href} aria-label={plural(count, noun)}>
        {count.toLocaleString("en")}
      </Link>
    </Cell>
  );
  const assigned = `${capacity.assigned.machines.toLocaleString("en")} in clusters`;
  return (
    <Tiles
      tiles={{
        Networks: figure(counts.networks, "network", "/networks", "Scanned for Talos hosts"),
        Machines: figure(counts.machines, "machine", "/machines", assigned),
        Clusters: figure(counts.clusters, "cluster", "/clusters", `${ready} ready`),
        Unreachable: figure(
          counts.by_lifecycle.unreachable ?? 0,
          "unreachable machine",
          "/machines?lifecycle=unreachable",
          "Answered once, silent now",
        ),
      }}
    />
  );
}
