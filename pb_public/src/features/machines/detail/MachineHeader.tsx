import { useMutation } from "@tanstack/react-query";
import { PackagePlus, RefreshCw } from "lucide-react";
import { canAssign } from "@/api/access";
import { refresh, route } from "@/api/client";
import { machineName, roles } from "@/api/machines";
import type { Machine } from "@/api/types";
import { Assign } from "@/features/intents/kinds/AddNode";
import { dotted } from "@/lib/text";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Status } from "@/ui/Status";
import { toast, toastError } from "@/ui/Toast";
import { lifecycles, statuses } from "../display";
import { MachineActions } from "../MachineActions";
import { canRefresh } from "../readable";

export function MachineHeader({ machine }: { machine: Machine }) {
  const { hostname, address, cluster, role, lifecycle, talos_version } = machine;
  const open = useOpenDialog();
  const retake = useMutation({
    mutationFn: () => route(`/machines/${machine.id}/snapshot`, { method: "POST" }),
    onSuccess: () => toast(`Refreshed ${machineName(machine)}.`),
    onError: toastError,
    // An unchanged snapshot sends no event, and a failure is recorded in its sections.
    onSettled: () => refresh(["snapshots", "machines", "events"]),
  });

  return (
    <>
      <div className="machine-title">
        <h1 title={machineName(machine)}>{machineName(machine)}</h1>
        <div className="machine-summary">
          {(!cluster || lifecycle !== "provisioned") && <Status {...lifecycles[lifecycle]} />}
          {cluster && <Status {...statuses[machine.status]} />}
          {hostname && address && <span className="machine-address">{address}</span>}
          <span className="muted">
            {dotted(roles[role], talos_version && `Talos ${talos_version}`)}
          </span>
        </div>
      </div>
      {canAssign(machine) && (
        <Button
          variant="primary"
          icon={PackagePlus}
          onClick={() => open(<Assign machine={machine} />)}
        >
          Assign
        </Button>
      )}
      {canRefresh(machine) && (
        <Button icon={RefreshCw} busy={retake.isPending} onClick={() => retake.mutate()}>
          Refresh
        </Button>
      )}
      <MachineActions machine={machine} />
    </>
  );
}
