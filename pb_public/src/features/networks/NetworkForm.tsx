import { useState } from "react";
import { route } from "@/api/client";
import { useSave } from "@/api/saving";
import type { Network, Reply } from "@/api/types";
import { plural } from "@/lib/text";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { Callout } from "@/ui/Status";
import { toast } from "@/ui/Toast";

export const DEFAULT_PORT = 50000;

/** What a change would do to the machines that the network's scans check now. */
type Coverage = Reply<"getNetworkCoverage">;

/** Edits the network, or creates one. */
export function NetworkForm({ network }: { network?: Network }) {
  const close = useCloseDialog();
  const save = useSave("networks", network);
  const [warning, setWarning] = useState<Coverage>();
  const clearWarning = () => setWarning(undefined);

  async function submit(values: FormValues) {
    const { cidr, port, site } = values;
    if (network && !warning && (cidr !== network.cidr || Number(port) !== network.port)) {
      const query = { cidr, port, site };
      const coverage = await route<Coverage>(`/networks/${network.id}/coverage`, { query });
      if (coverage.rehomed + coverage.out_of_range > 0) return setWarning(coverage);
    }
    const saved = await save(values);
    toast(`${network ? "Saved" : "Added"} ${saved.name} (${saved.cidr}).`);
    close();
  }

  return (
    <Dialog
      title={network ? `Edit ${network.name}` : "Add a network"}
      description="Scans look for Talos hosts at every address in it. They use no credentials."
    >
      <Form onSubmit={submit}>
        <TextField label="Name" name="name" defaultValue={network?.name} />
        <TextField
          label="CIDR"
          name="cidr"
          mono
          placeholder="192.0.2.0/24"
          hint="Up to 65,536 addresses."
          defaultValue={network?.cidr}
          onChange={clearWarning}
        />
        <TextField
          label="Talos API port"
          name="port"
          type="number"
          min={1}
          max={65535}
          defaultValue={network?.port ?? DEFAULT_PORT}
          onChange={clearWarning}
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
          onChange={clearWarning}
        />
        {warning && <CoverageWarning {...warning} />}
        <DialogActions>
          <Submit>{warning ? "Save anyway" : network ? "Save" : "Add network"}</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

function CoverageWarning({ rehomed, out_of_range }: Coverage) {
  return (
    <div role="alert" ref={(element) => element?.scrollIntoView({ block: "nearest" })}>
      <Callout tone="warning">
        {out_of_range > 0 && (
          <p>
            Scans would no longer check {plural(out_of_range, "machine")} of this network. Each is
            flagged, and not listed as ready for use, until a network holds it again.
          </p>
        )}
        {rehomed > 0 && <p>{plural(rehomed, "machine")} would move to another network.</p>}
      </Callout>
    </div>
  );
}
