import { Link } from "wouter";
import { usePage } from "@/api/records";
import type { Machine } from "@/api/types";
import { machineName } from "@/features/machines/display";
import { formatDisk, formatMemory } from "@/lib/size";
import { plural } from "@/lib/text";
import { Panel, PanelNote } from "@/ui/Panel";
import { Loaded } from "@/ui/States";
import { Cell } from "@/ui/Table";

const SHOWN = 6;

function hardware({ cpu_threads, memory_size, disk_size }: Machine): string {
  const known = [
    cpu_threads > 0 && plural(cpu_threads, "thread"),
    memory_size > 0 && `${formatMemory(memory_size)} memory`,
    disk_size > 0 && `${formatDisk(disk_size)} disk`,
  ].filter(Boolean);
  return known.join(" · ") || "Hardware not known";
}

/** Machines in maintenance mode that no cluster has claimed, the largest first. */
export function BlankMachines() {
  const blank = usePage("machines", 1, SHOWN, {
    filter: "lifecycle = 'maintenance' && status = 'unassigned'",
    sort: "-cpu_threads,-memory_size,address",
  });
  const total = blank.data?.totalItems ?? 0;
  const all = total > 0 && (
    <Link href="/machines?lifecycle=maintenance&status=unassigned">
      {plural(total, "blank machine")}
    </Link>
  );
  return (
    <Panel title="Ready for use" aside={all}>
      <Loaded query={blank}>
        {({ items }) =>
          items.length === 0 ? (
            <PanelNote>
              No blank machine. Boot one from a Talos image, and a scan finds it.
            </PanelNote>
          ) : (
            <ul className="home-list card">
              {items.map((machine) => (
                <li key={machine.id}>
                  <div>
                    <Cell detail={hardware(machine)}>
                      <Link href={`/machines/${machine.id}`}>{machineName(machine)}</Link>{" "}
                      <span className="muted">{machine.product}</span>
                    </Cell>
                  </div>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Panel>
  );
}
