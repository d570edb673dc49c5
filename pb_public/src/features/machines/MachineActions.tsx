import { Copy, NotebookPen, Pencil, Trash2, Unlink } from "lucide-react";
import { canEdit } from "@/api/access";
import { refresh, route } from "@/api/client";
import { machineName } from "@/api/machines";
import { deleteRecord } from "@/api/records";
import { useSave } from "@/api/saving";
import type { Machine } from "@/api/types";
import { machineItems } from "@/features/intents/menus";
import { useReturnToList } from "@/lib/useReturnToList";
import { Confirm } from "@/ui/Confirm";
import { Dialog, DialogActions, useCloseDialog, useOpenDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit, TextArea } from "@/ui/Form";
import { Menu } from "@/ui/Menu";
import { toast } from "@/ui/Toast";
import { canEditAddress, EditMachine } from "./EditMachine";

interface MachineProps {
  machine: Machine;
}

async function copyAddress(address: string) {
  try {
    await navigator.clipboard.writeText(address);
    toast(`Copied ${address}.`);
  } catch {
    // Pages served over plain HTTP have no clipboard.
    toast(`The browser does not allow copying here. The address is ${address}.`, "bad");
  }
}

export function MachineActions({ machine }: MachineProps) {
  const open = useOpenDialog();
  const assigned = machine.cluster !== "";
  // An assigned machine is released or deleted only through its cluster.
  const removable = canEdit(assigned ? machine.cluster_access : machine.access);

  return (
    <Menu
      label={`Actions for ${machineName(machine)}`}
      items={[
        machine.address !== "" && {
          label: "Copy address",
          icon: Copy,
          onSelect: () => copyAddress(machine.address),
        },
        canEditAddress(machine) && {
          label: "Edit",
          icon: Pencil,
          onSelect: () => open(<EditMachine machine={machine} />),
        },
        canEdit(machine.access) && {
          label: "Edit notes",
          icon: NotebookPen,
          onSelect: () => open(<EditNotes machine={machine} />),
        },
        ...machineItems(machine, open),
        assigned &&
          removable && {
            label: "Release",
            icon: Unlink,
            onSelect: () => open(<ReleaseMachine machine={machine} />),
          },
        removable && {
          label: "Delete",
          icon: Trash2,
          danger: true,
          onSelect: () => open(<DeleteMachine machine={machine} />),
        },
      ]}
    />
  );
}

export function EditNotes({ machine }: MachineProps) {
  const close = useCloseDialog();
  const saveMachine = useSave("machines", machine);

  async function save({ notes }: FormValues) {
    await saveMachine({ notes });
    close();
  }

  return (
    <Dialog title={`Notes on ${machineName(machine)}`}>
      <Form onSubmit={save}>
        <TextArea label="Notes" name="notes" rows={5} optional defaultValue={machine.notes} />
        <DialogActions>
          <Submit>Save</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

export function ReleaseMachine({ machine }: MachineProps) {
  async function release() {
    await route(`/machines/${machine.id}/release`, { method: "POST" });
    void refresh(["machines", "snapshots", "events"]);
  }

  return (
    <Confirm
      title={`Release ${machineName(machine)}?`}
      consequences={[
        `Its record leaves ${machine.expand?.cluster?.name ?? "its cluster"} and becomes unassigned.`,
        "The node is not touched. If it is still a member, the next sync assigns it again.",
        "Its patches are kept with the cluster, and apply again only if it rejoins.",
        "To take the node out of the cluster, use Unassign.",
      ]}
      action="Release"
      done={`Released ${machineName(machine)}.`}
      onConfirm={release}
    />
  );
}

export function DeleteMachine({ machine }: MachineProps) {
  const leave = useReturnToList("/machines", machine.id);
  return (
    <Confirm
      title={`Delete ${machineName(machine)}?`}
      consequences={[
        "Its record is deleted for good, with its notes and labels.",
        "The node is not touched. If it still answers, the next scan or sync records it anew.",
      ]}
      action="Delete machine"
      done={`Deleted ${machineName(machine)}.`}
      onConfirm={() => deleteRecord("machines", machine.id).then(leave)}
    />
  );
}
