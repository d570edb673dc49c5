import { canEdit } from "@/api/access";
import { machineName } from "@/api/machines";
import { useAll } from "@/api/records";
import { useSave } from "@/api/saving";
import type { Machine, Network } from "@/api/types";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit } from "@/ui/Form";
import { Loaded } from "@/ui/States";
import { toast } from "@/ui/Toast";
import { AddressFields } from "./AddressFields";

/** Once a machine has answered, only scans and syncs set its address and hostname. */
export function canEditAddress(machine: Machine): boolean {
  return machine.lifecycle === "unknown" && machine.cluster === "" && canEdit(machine.access);
}

export function EditMachine({ machine }: { machine: Machine }) {
  return (
    <Dialog
      title={`Edit ${machineName(machine)}`}
      description="Until it first answers, you say where it is expected."
    >
      <Loaded query={useAll("networks", { sort: "name" })}>
        {(all) => <AddressForm machine={machine} networks={all.filter((n) => canEdit(n.access))} />}
      </Loaded>
    </Dialog>
  );
}

function AddressForm({ machine, networks }: { machine: Machine; networks: Network[] }) {
  const close = useCloseDialog();
  const save = useSave("machines", machine, {
    fields: ["address", "port", "network"],
    label: "Address",
    show: ({ address, port, network }) =>
      `${address}, port ${port}, in ${networks.find(({ id }) => id === network)?.name ?? "another network"}`,
  });

  async function submit(values: FormValues) {
    toast(`Saved ${machineName(await save(values))}.`);
    close();
  }

  return (
    <Form onSubmit={submit}>
      <AddressFields networks={networks} initial={machine.network} machine={machine} />
      <DialogActions>
        <Submit>Save</Submit>
      </DialogActions>
    </Form>
  );
}
