import type { Cluster } from "@/api/types";
import { compareVersions, plural } from "@/lib/text";
import { Badge, NoValue } from "@/ui/Status";

/** How many nodes run each version. A mix stands out. */
export function VersionCounts({ counts }: { counts: Record<string, number> }) {
  const versions = Object.entries(counts)
    .filter(([version]) => version)
    .sort(([a], [b]) => compareVersions(b, a));
  if (versions.length === 0) return <NoValue />;
  return versions.map(([version, count]) => (
    <Badge key={version} tone={versions.length > 1 ? "warning" : "neutral"}>
      {version} · {plural(count, "node")}
    </Badge>
  ));
}

/** Every version of Talos in a cluster. Until it is synced, only the version read when it was added is known. */
export function TalosVersions({ cluster: { members, talos_version } }: { cluster: Cluster }) {
  if (!members?.length) return talos_version || <NoValue />;
  const counts = new Map<string, number>();
  for (const { talos_version: version, outcome } of members) {
    if (outcome !== "missing" && outcome !== "stale")
      counts.set(version, (counts.get(version) ?? 0) + 1);
  }
  return (
    <div className="row">
      <VersionCounts counts={Object.fromEntries(counts)} />
    </div>
  );
}
