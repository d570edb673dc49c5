import { machineName } from "@/api/machines";
import { useAll, where } from "@/api/records";
import { Option, Options } from "@/ui/Options";
import { Loaded } from "@/ui/States";
import { nameFor } from "./paramErrors";
import { MoreOptions } from "./RequestDialog";
import { EvictBarePods, TimeoutFields } from "./rolloutFields";

function SkipDrain({ machine }: { machine: string }) {
  return (
    <Option
      name={nameFor("no_drain", machine)}
      label="Skip the drain"
      hint="Its pods go down with it, whatever their disruption budgets say."
    />
  );
}

function SkipDrains({ cluster }: { cluster: string }) {
  const members = useAll("machines", {
    filter: where("cluster = {:cluster} && status != 'pending'", { cluster }),
    fields: "id,hostname,address",
    sort: "hostname",
  });
  return (
    <Loaded query={members}>
      {(machines) => (
        <Options legend="Skip the drain of">
          {machines.map((machine) => (
            <Option
              key={machine.id}
              name={nameFor("no_drain", machine.id)}
              label={machineName(machine)}
            />
          ))}
        </Options>
      )}
    </Loaded>
  );
}

/** The options of an intent that reboots one node, or each node of a cluster. */
export function RestartOptions({ cluster, machine }: { cluster: string; machine?: string }) {
  return (
    <MoreOptions>
      {machine ? <SkipDrain machine={machine} /> : <SkipDrains cluster={cluster} />}
      <EvictBarePods />
      <TimeoutFields />
    </MoreOptions>
  );
}
