import { useState } from "react";
import type { Machine, Network } from "@/api/types";
import { FieldRow, SelectField, TextField } from "@/ui/Form";

interface AddressFieldsProps {
  networks: Network[];
  /** The id of the network that is chosen at first. */
  initial: string;
  machine?: Machine;
}

/** The network, address and hostname of a machine that has not answered yet. */
export function AddressFields({ networks, initial, machine }: AddressFieldsProps) {
  const [chosen, setChosen] = useState(initial);
  const network = networks.find(({ id }) => id === chosen) ?? networks[0];
  return (
    <>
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
        <TextField
          label="Address"
          name="address"
          mono
          hint={`Within ${network?.cidr}.`}
          defaultValue={machine?.address}
        />
        <TextField
          key={network?.id}
          label="Port"
          name="port"
          type="number"
          min={1}
          max={65535}
          defaultValue={machine && machine.network === network?.id ? machine.port : network?.port}
        />
      </FieldRow>
      <TextField label="Hostname" name="hostname" optional defaultValue={machine?.hostname} />
    </>
  );
}
