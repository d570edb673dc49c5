import { Plus } from "lucide-react";
import { useState } from "react";
import { canCreate, canEdit } from "@/api/access";
import { saveRecord, useAll } from "@/api/records";
import { useUser } from "@/api/session";
import type { Network } from "@/api/types";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions, useCloseDialog, useOpenDialog } from "@/ui/Dialog";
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
import { machineName } from "./display";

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
  const [chosen, setChosen] = useState(initial);
  const network = networks.find(({ id }) => id === chosen) ?? networks[0];

  async function save(values: FormValues) {
    const machine = await saveRecord("machines", undefined, values);
    toast(`Added ${machineName(machine)}.`);
    close();
  }

  return (
    <Dialog
      title="Add a machine"
      description="Record a machine before it boots. Scans leave it alone until it first answers."
    >
      <Form onSubmit={save}>
        <SelectField
          label="Network"
          name="network"
          value={network?.id}
          onChange={(event) => setChosen(event.target.value)}
        >
          {networks.map(({ id, name, cidr }) => (
            <option key={id} value={id}>
              {name} ({cidr})
            </option>
          ))}
        </SelectField>
        <FieldRow>
          <TextField label="Address" name="address" mono hint={`Within ${network?.cidr}.`} />
          <TextField
            key={network?.id}
            label="Port"
            name="port"
            type="number"
            min={1}
            max={65535}
            defaultValue={network?.port}
          />
        </FieldRow>
        <TextField label="Hostname" name="hostname" optional />
        <TextArea label="Notes" name="notes" optional />
        <DialogActions>
          <Submit>Add machine</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
