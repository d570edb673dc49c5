import type { Overview } from "@/api/types";
import { formatDisk, formatMemory } from "@/lib/size";
import { plural } from "@/lib/text";
import { Legend, Meter, type MeterPart } from "@/ui/Meter";
import { Panel } from "@/ui/Panel";

const resources = [
  {
    name: "CPU threads",
    field: "cpu_threads",
    format: (count: number) => count.toLocaleString("en"),
  },
  { name: "Memory", field: "memory_size", format: formatMemory },
  { name: "Disk", field: "disk_size", format: formatDisk },
] as const;

function shares(assigned: number, blank: number): MeterPart[] {
  return [
    { label: "In clusters", tone: "good", value: assigned },
    { label: "Blank", tone: "info", value: blank },
  ];
}

/** The hardware that clusters hold, beside what blank machines could add. */
export function Capacity({ capacity: { assigned, blank } }: Pick<Overview, "capacity">) {
  const unknown = assigned.unknown + blank.unknown;
  return (
    <Panel title="Capacity" aside={<Legend parts={shares(0, 0)} />}>
      <div className="home-capacity card stack">
        {resources.map(({ name, field, format }) => (
          <div key={name}>
            <p>
              <strong>{name}</strong>
              <span className="muted">
                {format(assigned[field])} in clusters, {format(blank[field])} blank
              </span>
            </p>
            <Meter
              parts={shares(assigned[field], blank[field])}
              total={assigned[field] + blank[field]}
            />
          </div>
        ))}
        {unknown > 0 && (
          <div className="cell-detail">
            Leaves out {plural(unknown, "machine")} whose hardware is not known.
          </div>
        )}
      </div>
    </Panel>
  );
}
