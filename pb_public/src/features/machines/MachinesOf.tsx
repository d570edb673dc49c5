import { Server } from "lucide-react";
import { where } from "@/api/records";
import { Empty } from "@/ui/States";
import { machineColumns } from "./columns";
import { MachineTable } from "./MachineTable";

/** The machines of one network or cluster. */
export function MachinesOf({ by, id }: { by: "network" | "cluster"; id: string }) {
  return (
    <MachineTable
      key={id}
      filter={where(`${by} = {:id}`, { id })}
      columns={machineColumns.filter(({ header }) => header.toLowerCase() !== by)}
      empty={
        <Empty icon={Server} title="No machines yet">
          They appear here once a {by === "network" ? "scan" : "sync"} finds them.
        </Empty>
      }
    />
  );
}
