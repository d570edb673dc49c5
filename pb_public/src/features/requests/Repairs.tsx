import { useAll, where } from "@/api/records";
import { machineName } from "@/features/machines/display";
import { Option, Options } from "@/ui/Options";
import { Loaded } from "@/ui/States";
import { given, MoreOptions, RequestDialog } from "./RequestDialog";
import { nameFor } from "./refusals";
import { EvictBarePods, rolloutParams, TimeoutFields } from "./rolloutFields";

/** One node, or without a machine all of a cluster's. */
export interface Target {
  /** Of the machine, or else of the cluster. */
  name: string;
  cluster: string;
  machine?: string;
}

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

function RestartOptions({ cluster, machine }: Omit<Target, "name">) {
  return (
    <MoreOptions>
      {machine ? <SkipDrain machine={machine} /> : <SkipDrains cluster={cluster} />}
      <EvictBarePods />
      <TimeoutFields />
    </MoreOptions>
  );
}

export function Reboot({ name, ...target }: Target) {
  return (
    <RequestDialog
      title={target.machine ? `Reboot ${name}` : `Reboot every node of ${name}`}
      action="Request plan"
      request={(values) => ({
        kind: "reboot",
        ...target,
        params: given({ powercycle: Boolean(values.powercycle), ...rolloutParams(values) }),
      })}
    >
      <p>
        {target.machine
          ? "It is drained, rebooted and uncordoned, if the rest of the cluster is healthy and etcd can spare it."
          : "One node at a time is drained, rebooted and uncordoned. The next waits until the cluster is healthy again."}
      </p>
      <Option
        name="powercycle"
        label="Power cycle"
        hint="Restarts through the firmware, for a node that hangs on an ordinary reboot."
      />
      <RestartOptions {...target} />
    </RequestDialog>
  );
}

export function Rollback({ name, ...target }: Required<Target>) {
  return (
    <RequestDialog
      title={`Roll back Talos on ${name}`}
      action="Request plan"
      request={(values) => ({ kind: "rollback", ...target, params: rolloutParams(values) })}
    >
      <p>
        It is drained, and reboots into the Talos that it ran before its last upgrade. A node keeps
        two installations, so a second rollback would return it to the present one.
      </p>
      <RestartOptions {...target} />
    </RequestDialog>
  );
}

export function Uncordon({ name, ...target }: Target) {
  return (
    <RequestDialog
      title={target.machine ? `Uncordon ${name}` : `Uncordon the nodes of ${name}`}
      action="Request plan"
      request={() => ({ kind: "uncordon", ...target, params: {} })}
    >
      <p>
        Lets pods be scheduled again, whoever set the cordon. The plan lists what it would lift.
      </p>
    </RequestDialog>
  );
}

export function RunHook({ name, ...target }: Target) {
  return (
    <RequestDialog
      title={`Run the after-node hook on ${name}`}
      action="Request plan"
      request={(values) => ({ kind: "run_hook", ...target, params: rolloutParams(values) })}
    >
      <p>
        Runs the Kubernetes Job in the cluster's upgrade safeguards{" "}
        {target.machine ? "for this node" : "for each node in turn"}. Nothing reboots.
      </p>
      <MoreOptions>
        <TimeoutFields only={["gate_timeout"]} />
      </MoreOptions>
    </RequestDialog>
  );
}
