import { PackagePlus } from "lucide-react";
import { useState } from "react";
import { canAssign, canRequest } from "@/api/access";
import { clusterExists } from "@/api/clusters";
import { machineName } from "@/api/machines";
import { useAll, where } from "@/api/records";
import type { Machine } from "@/api/types";
import { FieldRow, SelectField, TextField } from "@/ui/Form";
import { Loaded } from "@/ui/States";
import { Callout } from "@/ui/Status";
import { PatchBody } from "../patches/PatchForm";
import { DiskField, RoleField, SchematicField } from "../request/nodeFields";
import { intentRequest, MoreOptions, RequestDialog } from "../request/RequestDialog";
import type { Kind } from "./kind";

export const addNode: Kind = {
  label: "Add node",
  icon: PackagePlus,
  title: (cluster, machine) => `Add ${machine || "a node"} to ${cluster}`,
  forMachine: {
    menu: "Assign",
    when: canAssign,
    dialog: (machine) => <Assign machine={machine} />,
  },
};

/** Asks for a blank machine to join a cluster. */
export function Assign({ machine }: { machine: Machine }) {
  const query = useAll("clusters", {
    filter: "status != 'deleting'",
    fields: "id,name,access,has_talosconfig,last_synced",
    sort: "name",
  });
  const clusters = (query.data ?? []).filter(
    (each) => canRequest(each.access) && clusterExists(each),
  );
  const [picked, setPicked] = useState("");
  const [role, setRole] = useState("worker");
  const cluster = clusters.length === 1 ? (clusters[0]?.id ?? "") : picked;

  const fields = (
    <>
      <FieldRow>
        <SelectField
          label="Cluster"
          name="cluster"
          autoFocus
          value={cluster}
          onChange={(event) => setPicked(event.target.value)}
        >
          <option value="" disabled>
            Choose…
          </option>
          {clusters.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </SelectField>
        <RoleField name="role" value={role} onChange={(event) => setRole(event.target.value)} />
      </FieldRow>
      <DiskField machine={machine.id} name="install_disk" />
      <TextField label="Hostname" name="hostname" mono optional />
      <MoreOptions>
        <LikeField key={cluster + role} cluster={cluster} memberRole={role} />
        <SchematicField fallback="By default, that of the node it is configured like." />
        <PatchBody label="Patch" name="patch" rows={6} optional />
      </MoreOptions>
    </>
  );

  return (
    <RequestDialog
      title={`Assign ${machineName(machine)}`}
      action="Assign"
      disabled={clusters.length === 0}
      request={({ cluster: _, ...params }) =>
        intentRequest("add_node", { cluster, machine: machine.id }, params)
      }
    >
      <Loaded query={query}>
        {() =>
          clusters.length > 0 ? (
            fields
          ) : (
            <Callout tone="info">
              There is no cluster that you may edit. Ask an owner to share one, or create one on the
              Clusters page.
            </Callout>
          )
        }
      </Loaded>
    </RequestDialog>
  );
}

function LikeField({ cluster, memberRole: role }: { cluster: string; memberRole: string }) {
  const members = useAll("machines", {
    filter: where("cluster = {:cluster} && role = {:role} && status = 'ready'", { cluster, role }),
    fields: "id,hostname,address",
    sort: "hostname",
  });
  return (
    <SelectField
      label="Configure like"
      name="like"
      optional
      hint="Its config is copied, without its hostname, addresses and disks."
    >
      <option value="">Any node of this role</option>
      {members.data?.map((member) => (
        <option key={member.id} value={member.id}>
          {machineName(member)}
        </option>
      ))}
    </SelectField>
  );
}
