import { saveRecord } from "@/api/records";
import type { Network } from "@/api/types";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { toast } from "@/ui/Toast";

export const DEFAULT_PORT = 50000;

/** Edits the network, or creates one. */
export function NetworkForm({ network }: { network?: Network }) {
  const close = useCloseDialog();

  async function save(values: FormValues) {
    const saved = await saveRecord("networks", network?.id, values);
    toast(`${network ? "Saved" : "Added"} ${saved.name} (${saved.cidr}).`);
    close();
  }

  return (
    <Dialog
      title={network ? `Edit ${network.name}` : "Add a network"}
      description="Scans look for Talos hosts at every address in it. They use no credentials."
    >
      <Form onSubmit={save}>
        <TextField label="Name" name="name" defaultValue={network?.name} />
        <TextField
          label="CIDR"
          name="cidr"
          mono
          placeholder="192.0.2.0/24"
          hint="Up to 65,536 addresses."
          defaultValue={network?.cidr}
        />
        <TextField
          label="Talos API port"
          name="port"
          type="number"
          min={1}
          max={65535}
          defaultValue={network?.port ?? DEFAULT_PORT}
        />
        <TextField
          label="Description"
          name="description"
          optional
          defaultValue={network?.description}
        />
        <TextField
          label="Site"
          name="site"
          optional
          hint="Only for a network that this server cannot reach. The server will not scan it."
          defaultValue={network?.site}
        />
        <DialogActions>
          <Submit>{network ? "Save" : "Add network"}</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
