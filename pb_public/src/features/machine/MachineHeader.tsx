import { useMutation } from "@tanstack/react-query";
import { PackagePlus, RefreshCw } from "lucide-react";
import { refresh, route } from "@/api/client";
import type { Machine } from "@/api/types";
import { lifecycles, machineName, roles, statuses } from "@/features/machines/display";
import { MachineActions } from "@/features/machines/MachineActions";
import { Assign, canAssign } from "@/features/requests/Assign";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Status } from "@/ui/Status";
import { toast, toastError } from "@/ui/Toast";
import { dotted } from "./parts";
import { canRefresh } from "./reach";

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
