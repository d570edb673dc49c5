import { Boxes } from "lucide-react";
import { useState } from "react";
import { canAssign } from "@/api/access";
import { refresh } from "@/api/client";
import { Creation } from "@/api/creating";
import { BLANK_MACHINES, hardware, machineName } from "@/api/machines";
import { deleteRecord, useAll } from "@/api/records";
import type { Cluster, Machine, ParamsOf, Schemas } from "@/api/types";
import { dotted, plural } from "@/lib/text";
import { FieldRow, type FormValues, TextField } from "@/ui/Form";
import { Option, Options } from "@/ui/Options";
import { Loaded } from "@/ui/States";
import { Callout } from "@/ui/Status";
import { DiskField, RoleField, SchematicField } from "../request/nodeFields";
import { nameFor } from "../request/paramErrors";
import { intentRequest, MoreOptions, RequestDialog, withoutEmpty } from "../request/RequestDialog";
import type { Kind } from "./kind";

export const createCluster: Kind = {
  label: "Create cluster",
  icon: Boxes,
  title: (cluster) => `Create ${cluster}`,
};

/** The role of each chosen machine, by its id. */
type Roles = Record<string, string>;

function paramsOf(roles: Roles, values: FormValues): ParamsOf<"create_cluster"> {
  const { schematic, kubernetes_endpoint, kubernetes_version, talos_version } = values;
  const machines = Object.entries(roles).map(
    ([machine, role]) =>
      withoutEmpty({
        machine,
        role,
        schematic,
        hostname: values[nameFor("hostname", machine)],
        install_disk: values[nameFor("install_disk", machine)],
      }) as Schemas["NewMember"],
  );
  return { machines, kubernetes_endpoint, kubernetes_version, talos_version };
}

/** Asks for a new cluster of blank machines. Without a cluster's record, it makes one first. */
export function CreateCluster({ cluster }: { cluster?: Cluster }) {
  const blank = useAll("machines", { filter: BLANK_MACHINES, sort: "address" });
  const [roles, setRoles] = useState<Roles>({});
  const [creation] = useState(() => new Creation("clusters"));
  const controlPlanes = Object.values(roles).filter((role) => role === "controlplane").length;

  async function request(values: FormValues) {
    const { id } = cluster ?? (await creation.save({ name: values.name }));
    void refresh(["clusters"]);
    return intentRequest("create_cluster", { cluster: id }, paramsOf(roles, values));
  }

  /** A refused request leaves no empty cluster behind. */
  async function deleteEmptyCluster() {
    if (!cluster) await deleteRecord("clusters", creation.id);
  }

  function setRole(id: string, role?: string) {
    const { [id]: _, ...others } = roles;
    setRoles(role ? { ...roles, [id]: role } : others);
  }

  const picker = (machines: Machine[]) =>
    machines.length === 0 ? (
      <Callout tone="info">
        There is no blank machine that you may edit. Boot one from a Talos image, and a scan finds
        it.
      </Callout>
    ) : (
      <Options legend="Machines">
        {machines.map((machine) => (
          <Member
            key={machine.id}
            machine={machine}
            chosenRole={roles[machine.id]}
            firstRole={controlPlanes === 0 ? "controlplane" : "worker"}
            onRole={(role) => setRole(machine.id, role)}
          />
        ))}
      </Options>
    );

  return (
    <RequestDialog
      wide
      title={`Create ${cluster?.name ?? "a cluster"} from blank machines`}
      action="Create cluster"
      disabled={controlPlanes === 0}
      request={request}
      onRefused={deleteEmptyCluster}
    >
      {!cluster && <TextField label="Name" name="name" />}
      <Loaded query={blank}>{(machines) => picker(machines.filter(canAssign))}</Loaded>
      <p className="muted" aria-live="polite">
        {describeRoles(controlPlanes, Object.keys(roles).length - controlPlanes)}
      </p>
      <MoreOptions>
        <TextField
          label="Kubernetes endpoint"
          name="kubernetes_endpoint"
          mono
          optional
          placeholder="https://k8s.example.com:6443"
          hint="A load balancer or VIP. By default, port 6443 of the first control plane."
        />
        <FieldRow>
          <TextField
            label="Talos version"
            name="talos_version"
            mono
            optional
            hint="By default, the one that they have booted."
          />
          <TextField
            label="Kubernetes version"
            name="kubernetes_version"
            mono
            optional
            hint="By default, the newest that they support."
          />
        </FieldRow>
        <SchematicField fallback="It is used for every machine." />
      </MoreOptions>
    </RequestDialog>
  );
}

function describeRoles(controlPlanes: number, workers: number): string {
  if (controlPlanes === 0)
    return "Choose at least one control plane. Three survive the loss of one.";
  const chosen = `${plural(controlPlanes, "control plane")} and ${plural(workers, "worker")}.`;
  if (controlPlanes % 2 === 1) return chosen;
  return `${chosen} An even number of control planes survives no more losses than one fewer.`;
}

interface MemberProps {
  machine: Machine;
  chosenRole?: string;
  /** The role that it gets when it is ticked. */
  firstRole: string;
  onRole: (role?: string) => void;
}

function Member({ machine, chosenRole, firstRole, onRole }: MemberProps) {
  const name = machineName(machine);
  return (
    <fieldset className="options" aria-label={name}>
      <Option
        label={name}
        hint={dotted(machine.product, hardware(machine))}
        checked={chosenRole !== undefined}
        onChange={(event) => onRole(event.target.checked ? firstRole : undefined)}
      />
      {chosenRole && (
        <section className="request-member stack">
          <FieldRow>
            <RoleField value={chosenRole} onChange={(event) => onRole(event.target.value)} />
            <TextField label="Hostname" name={nameFor("hostname", machine.id)} mono optional />
          </FieldRow>
          <DiskField machine={machine.id} name={nameFor("install_disk", machine.id)} />
        </section>
      )}
    </fieldset>
  );
}
