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
