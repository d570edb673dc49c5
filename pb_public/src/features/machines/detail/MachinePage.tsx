import "./machine.css";
import "./sections.css";
import { useParams } from "wouter";
import { machineName, useSnapshot } from "@/api/machines";
import { useRecord } from "@/api/records";
import type { Machine } from "@/api/types";
import { useTitle } from "@/ui/Page";
import { Loaded, Loading } from "@/ui/States";
import { History } from "./History";
import { Logs } from "./Logs";
import { MachineHeader } from "./MachineHeader";
import { Overview } from "./Overview";
import { type PaneSection, SectionPane } from "./SectionPane";
import { snapshotSections } from "./snapshotSections";

export function MachinePage() {
  const { id = "", section } = useParams();
  const machine = useRecord("machines", id, { expand: "network,cluster" });
  const snapshot = useSnapshot(id);
  useTitle(machine.data ? machineName(machine.data) : "Machine");

  function sections(record: Machine): PaneSection[] {
    const services = snapshot.data?.sections.services?.data?.services ?? [];
    return [
      { id: "overview", title: "Overview", content: <Overview machine={record} /> },
      ...snapshotSections(record, snapshot),
      { id: "logs", title: "Logs", content: <Logs machine={record} services={services} /> },
      { id: "history", title: "History", content: <History machine={record} /> },
    ];
  }

  // A link to a section can be followed only once those above it have their height.
  if (!snapshot.isFetched) return <Loading />;
  return (
    <Loaded query={machine}>
      {(record) => (
        <SectionPane
          base={`/machines/${id}`}
          wanted={section}
          header={<MachineHeader machine={record} />}
          sections={sections(record)}
        />
      )}
    </Loaded>
  );
}
