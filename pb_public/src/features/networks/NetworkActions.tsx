import { FileText, Pencil, Trash2 } from "lucide-react";
import { Link } from "wouter";
import { canEdit, isOwner } from "@/api/access";
import { deleteRecord, useCount, where } from "@/api/records";
import type { Network } from "@/api/types";
import { RunButton, RunDialog } from "@/features/runs/RunDialog";
import { SiteButton } from "@/features/runs/SiteCommand";
import { ShareDialog, shareItem } from "@/features/sharing/ShareDialog";
import { plural } from "@/lib/text";
import { useReturnToList } from "@/lib/useReturnToList";
import { Confirm } from "@/ui/Confirm";
import { useOpenDialog } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { Callout } from "@/ui/Status";
import { NetworkForm } from "./NetworkForm";

export function NetworkActions({ network }: { network: Network }) {
  const open = useOpenDialog();
  return (
    <>
      {canEdit(network.access) && !network.site && <RunButton kind="scan" target={network} />}
      {canEdit(network.access) && network.site && <SiteButton kind="scan" target={network} />}
      <Menu
        label={`Actions for ${network.name}`}
        items={[
          {
            label: "Last scan report",
            icon: FileText,
            onSelect: () => open(<RunDialog kind="scan" target={network} />),
          },
          shareItem(network.access, () => open(<ShareDialog kind="network" id={network.id} />)),
          canEdit(network.access) && {
            label: "Edit",
            icon: Pencil,
            onSelect: () => open(<NetworkForm network={network} />),
          },
          isOwner(network.access) && {
            label: "Delete",
            icon: Trash2,
            danger: true,
            onSelect: () => open(<DeleteNetwork network={network} />),
          },
        ]}
      />
    </>
  );
}

function DeleteNetwork({ network: { id, name, cidr } }: { network: Network }) {
  const leave = useReturnToList("/networks", id);
  const machines = useCount("machines", where("network = {:id}", { id })).data ?? 0;
  return (
    <Confirm
      title={`Delete ${name}?`}
      consequences={[`${cidr} is no longer scanned.`, "Its scan reports and shares are deleted."]}
      action="Delete network"
      done={`Deleted ${name}.`}
      disabled={machines > 0}
      onConfirm={() => deleteRecord("networks", id).then(leave)}
    >
      {machines > 0 && (
        <Callout tone="warning">
          <p>
            Only an empty network can be deleted. This one still has{" "}
            <Link href={`/machines?network=${id}`}>{plural(machines, "machine")}</Link>.
          </p>
        </Callout>
      )}
    </Confirm>
  );
}
