import { Link } from "wouter";
import type { Overview } from "@/api/types";
import { clusterStatuses } from "@/features/clusters/columns";
import { VersionCounts } from "@/features/clusters/VersionCounts";
import { Panel, PanelNote } from "@/ui/Panel";
import { NoValue, Status } from "@/ui/Status";

/** Which Talos and Kubernetes versions each cluster runs. */
export function Versions({ clusters }: { clusters: Overview["versions"] }) {
  return (
    <Panel title="Versions by cluster">
      {clusters.length === 0 ? (
        <PanelNote>
          No <Link href="/clusters">clusters</Link> yet. Each is added with its talosconfig.
        </PanelNote>
      ) : (
        <ul className="home-list home-versions card">
          {clusters.map(({ cluster, name, status, talos, kubernetes_version }) => (
            <li key={cluster}>
              <Link href={`/clusters/${cluster}`}>{name}</Link>
              <Status {...clusterStatuses[status]} />
              <div className="row">
                <span className="muted">Talos</span>
                <VersionCounts counts={talos} />
              </div>
              <div className="row">
                <span className="muted">Kubernetes</span>
                {kubernetes_version || <NoValue />}
              </div>
            </li>
          ))}
        </ul>
      )}
    </Panel>
  );
}
