import type { Machine } from "@/api/types";
import { Callout } from "@/ui/Status";

/** Warns that the record may be wrong or out of date. */
export function Warnings({ machine }: { machine: Machine }) {
  return (
    <>
      {machine.duplicate_uuid && (
        <Callout tone="warning">Another machine reports the same UUID.</Callout>
      )}
      {machine.out_of_range && (
        <Callout tone="warning">
          No scan checks this machine: {machine.address} on port {machine.port} is outside its
          network. Edit the network, or add one that holds it.
        </Callout>
      )}
      {machine.serial_mismatch && (
        <Callout tone="warning">
          This machine reports another serial than the imported one, so its notes and labels may be
          another machine’s. Check them, then correct or remove the label “serial”.
        </Callout>
      )}
    </>
  );
}
