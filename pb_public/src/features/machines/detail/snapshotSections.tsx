import type { UseQueryResult } from "@tanstack/react-query";
import { Lock, ScanSearch } from "lucide-react";
import type { ComponentType } from "react";
import type { Machine, Section, SectionData, Snapshot } from "@/api/types";
import { Age } from "@/ui/Age";
import { Empty, Loaded } from "@/ui/States";
import { Callout } from "@/ui/Status";
import { canRefresh, clusterHidden, usesCluster, whyUnreadable } from "../readable";
import { DisksView } from "./Disks";
import { EtcdView } from "./Etcd";
import { HardwareView } from "./Hardware";
import { KubernetesView } from "./Kubernetes";
import { NetworkView } from "./Network";
import { Note } from "./parts";
import type { PaneSection } from "./SectionPane";
import { ExtensionsView, ServicesView, StatusView } from "./Talos";

/** The page's sections that come from the snapshot, or one that says why there is none. */
export function snapshotSections(
  machine: Machine,
  query: UseQueryResult<Snapshot | null>,
): PaneSection[] {
  if (!query.data) {
    const content = <Loaded query={query}>{() => <NoSnapshot machine={machine} />}</Loaded>;
    return [{ id: "snapshot", title: "Snapshot", content }];
  }
  const { sections } = query.data;

  function section<Name extends keyof SectionData>(
    id: Name,
    title: string,
    View: ComponentType<{ data: SectionData[Name] }>,
    expected = true,
  ): PaneSection[] {
    const found = sections[id] as Section<SectionData[Name]> | undefined;
    if (!found?.data && !found?.error && !expected) return [];
    const aside = found?.data && (
      <span className="muted">
        Read <Age time={found.taken_at} />
      </span>
    );
    const content = (
      <>
        <ReadFailure section={found} />
        {found?.data && <View data={found.data} />}
      </>
    );
    return [{ id, title, aside, content, failed: Boolean(found?.error) }];
  }

  const member = usesCluster(machine);
  return [
    section("hardware", "Hardware", HardwareView),
    section("status", "Machine status", StatusView),
    section("disks", "Disks", DisksView),
    section("network", "Network", NetworkView),
    section("services", "Services", ServicesView),
    section("extensions", "Extensions", ExtensionsView),
    section("etcd", "etcd", EtcdView, member && machine.role === "controlplane"),
    section("kubernetes", "Kubernetes node", KubernetesView, member),
  ].flat();
}

/** Says why a section's data is old or absent. */
function ReadFailure({ section }: { section?: Section<unknown> }) {
  if (!section?.error) {
    return section?.data ? null : <Note>Unknown: the last snapshot did not include this.</Note>;
  }
  return (
    <Callout tone="warning">
      <strong>{section.data ? "Showing the last good data." : "Unknown."}</strong> Reading failed
      {section.failed_at && (
        <>
          {" "}
          <Age time={section.failed_at} />
        </>
      )}
      : {section.error}
    </Callout>
  );
}

function NoSnapshot({ machine }: { machine: Machine }) {
  if (clusterHidden(machine)) {
    return (
      <Empty icon={Lock} title="Details need access to the cluster">
        {whyUnreadable(machine)}
      </Empty>
    );
  }
  const next = canRefresh(machine) ? "Press Refresh, or wait for" : "They appear after";
  return (
    <Empty icon={ScanSearch} title="No snapshot yet">
      Its hardware, disks, links and services are unknown.{" "}
      {whyUnreadable(machine) || `${next} a ${machine.cluster ? "sync" : "scan"} that it answers.`}
    </Empty>
  );
}
