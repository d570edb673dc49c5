import { type ComponentProps, useState } from "react";
import { machineName } from "@/api/machines";
import { useAll, where } from "@/api/records";
import { useSave } from "@/api/saving";
import type { Patch } from "@/api/types";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import {
  FieldRow,
  Form,
  type FormValues,
  SelectField,
  Submit,
  TextArea,
  TextField,
} from "@/ui/Form";
import { toast } from "@/ui/Toast";

// biome-ignore lint/suspicious/noTemplateCurlyInString: this is how a patch names a secret
const SECRET = "${secret:NAME}";

/** The nodes that a patch without a machine is for, by its role. */
export const scopes: Record<Patch["role"], string> = {
  "": "All nodes",
  controlplane: "Control planes",
  worker: "Workers",
};

/** Names a patch's machine that has left the cluster. The user may no longer have access to it. */
export function formerMember({ expand }: Patch): string {
  return expand?.machine ? machineName(expand.machine) : "A former member";
}

/** The field for a patch's YAML. */
export function PatchBody(props: ComponentProps<typeof TextArea>) {
  return (
    <TextArea
      mono
      wrap="off"
      placeholder={"machine:\n  nodeLabels:\n    rack: a1"}
      hint={
        <>
          A strategic merge patch in YAML. Keep secrets out of it: write <code>{SECRET}</code>, and
          the runner fills in the file <code>secrets/NAME</code> from its folder for this cluster.
        </>
      }
      {...props}
    />
  );
}

/** Edits the patch, or adds one to the cluster. */
export function PatchForm({ cluster, patch }: { cluster: string; patch?: Patch }) {
  const close = useCloseDialog();
  // A role, or a machine's id.
  const [scope, setScope] = useState(patch?.machine || patch?.role || "");
  const machines = useAll("machines", {
    filter: where("cluster = {:cluster}", { cluster }),
    fields: "id,hostname,address",
    sort: "hostname",
  });
  const savePatch = useSave("patches", patch, {
    fields: ["role", "machine"],
    label: "Applies to",
    show: ({ role, machine: id }) => {
      const machine = machines.data?.find((member) => member.id === id);
      if (machine) return machineName(machine);
      return id ? "One machine" : scopes[role as Patch["role"]];
    },
  });

  async function save({ name, body }: FormValues) {
    const target = scope in scopes ? { role: scope, machine: "" } : { role: "", machine: scope };
    await savePatch({ cluster, name, body, ...target });
    toast(`Saved ${name}. Apply config to bring it to the nodes.`);
    close();
  }

  return (
    <Dialog
      wide
      title={patch ? `Edit ${patch.name}` : "Add a patch"}
      description="Saving changes no node."
    >
      <Form onSubmit={save}>
        <FieldRow>
          <TextField label="Name" name="name" defaultValue={patch?.name} />
          <SelectField
            label="Applies to"
            name="machine"
            required={false}
            value={scope}
            onChange={(event) => setScope(event.target.value)}
          >
            {Object.entries(scopes).map(([role, label]) => (
              <option key={role} value={role}>
                {label}
              </option>
            ))}
            <optgroup label="One machine">
              {machines.data?.map((machine) => (
                <option key={machine.id} value={machine.id}>
                  {machineName(machine)}
                </option>
              ))}
              {patch?.machine && !machines.data?.some(({ id }) => id === patch.machine) && (
                <option value={patch.machine}>{formerMember(patch)}</option>
              )}
            </optgroup>
          </SelectField>
        </FieldRow>
        <PatchBody label="Patch" name="body" rows={12} defaultValue={patch?.body} />
        <DialogActions>
          <Submit>{patch ? "Save" : "Add patch"}</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
