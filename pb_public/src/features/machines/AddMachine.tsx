import { Plus } from "lucide-react";
import { canCreate, canEdit } from "@/api/access";
import { machineName } from "@/api/machines";
import { useAll } from "@/api/records";
import { useSave } from "@/api/saving";
import { useUser } from "@/api/session";
import type { Network } from "@/api/types";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions, useCloseDialog, useOpenDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit, TextArea } from "@/ui/Form";
import { toast } from "@/ui/Toast";
import { AddressFields } from "./AddressFields";

/** Offered to those who may create records and can edit some network. */
export function AddMachineButton({ networkId }: { networkId: string }) {
  const open = useOpenDialog();
  const user = useUser();
  const { data = [] } = useAll("networks", { sort: "name" });
  const networks = data.filter((network) => canEdit(network.access));
  if (!canCreate(user) || networks.length === 0) return null;

  return (
    <Button
      icon={Plus}
      onClick={() => open(<AddMachine networks={networks} initial={networkId} />)}
    >
      Add machine
    </Button>
  );
}

function AddMachine({ networks, initial }: { networks: Network[]; initial: string }) {
  const close = useCloseDialog();
  const save = useSave("machines");

  async function add(values: FormValues) {
    const machine = await save(values);
    toast(`Added ${machineName(machine)}.`);
    close();
  }

  return (
    <Dialog
      title="Add a machine"
      description="Record a machine before it boots. Scans leave it alone until it first answers."
    >
      <Form onSubmit={add}>
        <AddressFields networks={networks} initial={initial} />
        <TextArea label="Notes" name="notes" optional />
        <DialogActions>
          <Submit>Add machine</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
