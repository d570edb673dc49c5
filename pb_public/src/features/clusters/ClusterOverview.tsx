import type { Cluster } from "@/api/types";
import { OpenIntents } from "@/features/intents/OpenIntents";
import { RunActivity } from "@/features/runs/RunDialog";
import { joinList } from "@/lib/text";
import { Age } from "@/ui/Age";
import { Panel, PanelNote, Tiles } from "@/ui/Panel";
import { Callout, NoValue, Status } from "@/ui/Status";
import { Cell } from "@/ui/Table";
import { Credential, clusterStatuses } from "./columns";
import { concernsOf, Findings } from "./Findings";
import { Members } from "./Members";
import { useMachinesIn } from "./useMachinesIn";
import { TalosVersions } from "./VersionCounts";

function Summary({ cluster }: { cluster: Cluster }) {
  const machines = useMachinesIn(cluster.id).data ?? [];
  const ready = machines.filter(({ status }) => status === "ready").length;
  const when = cluster.connection_error ? " when last read" : "";
  return (
    <Tiles
      tiles={{
        Status: (
          <Cell detail={machines.length > 0 && `${ready} of ${machines.length} ready${when}`}>
            <Status {...clusterStatuses[cluster.status]} />
          </Cell>
        ),
        Talos: <TalosVersions cluster={cluster} />,
        Kubernetes: (
          <Cell detail={cluster.kubernetes_endpoint}>
            {cluster.kubernetes_version || <NoValue />}
          </Cell>
        ),
        Credential: <Credential cluster={cluster} />,
        "Last synced": (
          <RunActivity kind="sync" target={cluster}>
            <Cell detail={cluster.site && `From site ${cluster.site}`}>
              <Age time={cluster.last_synced} />
            </Cell>
          </RunActivity>
        ),
      }}
    />
  );
}

/** A cluster's key facts, its findings and its members. */
export function ClusterOverview({ cluster }: { cluster: Cluster }) {
  const endpoints = joinList(cluster.endpoints);
  return (
    <>
      {cluster.connection_error && (
        <Callout tone="bad">
          <strong>The last sync could not read this cluster.</strong> {cluster.connection_error}
        </Callout>
      )}
      <OpenIntents of="cluster" id={cluster.id} />
      <Summary cluster={cluster} />
      <Panel title="Findings">
        {cluster.findings?.length ? (
          <Findings findings={concernsOf(cluster)} />
        ) : (
          <PanelNote>
            {cluster.last_synced && !cluster.connection_error ? (
              <Status tone="good" label="The last sync found nothing wrong" />
            ) : (
              "Nothing is known until a sync succeeds."
            )}
          </PanelNote>
        )}
      </Panel>
      <Panel
        title="Members"
        aside={endpoints && <span className="muted">Endpoints: {endpoints}</span>}
      >
        <Members cluster={cluster} />
      </Panel>
    </>
  );
}
