import { Link } from "wouter";
import { BLANK_MACHINES, hardware, machineName } from "@/api/machines";
import { usePage } from "@/api/records";
import { plural } from "@/lib/text";
import { Panel, PanelNote } from "@/ui/Panel";
import { Loaded } from "@/ui/States";
import { Cell } from "@/ui/Table";

const SHOWN = 6;

/** Machines in maintenance mode that no cluster has claimed, the largest first. */
export function BlankMachines() {
  const blank = usePage("machines", 1, SHOWN, {
    filter: BLANK_MACHINES,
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
