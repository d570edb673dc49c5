import {
  Bomb,
  Boxes,
  Eraser,
  FileCog,
  FileText,
  Flag,
  FlagOff,
  KeyRound,
  Pencil,
  ShieldCheck,
  Trash2,
} from "lucide-react";
import { canEdit, canRequest, isOwner } from "@/api/access";
import { clusterExists } from "@/api/clusters";
import { deleteRecord, saveRecord, useCount, where } from "@/api/records";
import type { Cluster } from "@/api/types";
import { ApplyConfig } from "@/features/intents/kinds/ApplyConfig";
import { CreateCluster } from "@/features/intents/kinds/CreateCluster";
import { DestroyCluster } from "@/features/intents/kinds/DestroyCluster";
import { RunButton, RunDialog } from "@/features/runs/RunDialog";
import { SiteButton } from "@/features/runs/SiteCommand";
import { ShareDialog, shareItem } from "@/features/sharing/ShareDialog";
import { plural } from "@/lib/text";
import { useReturnToList } from "@/lib/useReturnToList";
import { Confirm } from "@/ui/Confirm";
import { useOpenDialog } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { toast, toastError } from "@/ui/Toast";
import { EditCluster } from "./EditCluster";
import { ClusterFindings } from "./Findings";
import { ReplaceTalosconfig } from "./ReplaceTalosconfig";
import { Safeguards } from "./Safeguards";

interface ClusterProps {
  cluster: Cluster;
}

export function LastSyncDialog({ cluster }: ClusterProps) {
  return (
    <RunDialog kind="sync" target={cluster}>
      <ClusterFindings clusterId={cluster.id} />
    </RunDialog>
  );
}

function setDeleting({ id, name }: Cluster, deleting: boolean) {
  saveRecord("clusters", id, { status: deleting ? "deleting" : "" }).then(
    () => toast(`${name} is ${deleting ? "" : "no longer "}marked as deleting.`),
    toastError,
  );
}

export function ClusterActions({ cluster }: ClusterProps) {
  const open = useOpenDialog();
  const editable = canEdit(cluster.access);
  const deleting = cluster.status === "deleting";
  const requests = canRequest(cluster.access);
  const exists = clusterExists(cluster);

  return (
    <>
      {editable && cluster.has_talosconfig && !cluster.site && (
        <RunButton kind="sync" target={cluster}>
          <ClusterFindings clusterId={cluster.id} />
        </RunButton>
      )}
      {editable && cluster.site && <SiteButton kind="sync" target={cluster} />}
      <Menu
        label={`Actions for ${cluster.name}`}
        items={[
          {
            label: "Last sync report",
            icon: FileText,
            onSelect: () => open(<LastSyncDialog cluster={cluster} />),
          },
          shareItem(cluster.access, () => open(<ShareDialog kind="cluster" id={cluster.id} />)),
          editable && {
            label: "Edit",
            icon: Pencil,
            onSelect: () => open(<EditCluster cluster={cluster} />),
          },
          isOwner(cluster.access) && {
            label: "Safeguards",
            icon: ShieldCheck,
            onSelect: () => open(<Safeguards cluster={cluster} />),
          },
          requests &&
            exists && {
              label: "Apply config",
              icon: FileCog,
              onSelect: () => open(<ApplyConfig name={cluster.name} cluster={cluster.id} />),
            },
          isOwner(cluster.access) &&
            requests &&
            // A destroyed cluster keeps its CA, and cannot be created again.
            !cluster.ca_fingerprint &&
            !exists && {
              label: "Create from blank machines",
              icon: Boxes,
              onSelect: () => open(<CreateCluster cluster={cluster} />),
            },
          editable && {
            label: cluster.has_talosconfig ? "Replace talosconfig" : "Provide talosconfig",
            icon: KeyRound,
            onSelect: () => open(<ReplaceTalosconfig cluster={cluster} />),
          },
          editable &&
            cluster.has_talosconfig && {
              label: "Clear talosconfig",
              icon: Eraser,
              onSelect: () => open(<ClearTalosconfig cluster={cluster} />),
            },
          editable && {
            label: deleting ? "Unmark as deleting" : "Mark as deleting",
            icon: deleting ? FlagOff : Flag,
            onSelect: () => setDeleting(cluster, !deleting),
          },
          isOwner(cluster.access) &&
            requests &&
            exists && {
              label: "Destroy",
              icon: Bomb,
              danger: true,
              onSelect: () => open(<DestroyCluster cluster={cluster} />),
            },
          isOwner(cluster.access) && {
            label: "Delete",
            icon: Trash2,
            danger: true,
            onSelect: () => open(<DeleteCluster cluster={cluster} />),
          },
        ]}
      />
    </>
  );
}

function ClearTalosconfig({ cluster: { id, name } }: ClusterProps) {
  return (
    <Confirm
      title={`Clear the talosconfig of ${name}?`}
      consequences={[
        "The stored talosconfig is erased for good.",
        "The cluster cannot sync until it is given another. Its machines stay assigned.",
      ]}
      action="Clear talosconfig"
      done={`Cleared the talosconfig of ${name}.`}
      onConfirm={() => saveRecord("clusters", id, { clear_talosconfig: true })}
    />
  );
}

function DeleteCluster({ cluster: { id, name, has_talosconfig } }: ClusterProps) {
  const leave = useReturnToList("/clusters", id);
  const count = useCount("machines", where("cluster = {:id}", { id })).data;
  const machines = count === undefined ? "its machines" : plural(count, "machine");
  return (
    <Confirm
      title={`Delete ${name}?`}
      consequences={[
        ...(count === 0 ? [] : [`Releases ${machines}, which stay on record as unassigned.`]),
        ...(has_talosconfig ? ["Erases the stored talosconfig for good."] : []),
        "Deletes its sync reports, patches and shares.",
        "Its intents stay readable in the history under Intents, for those who can see them now.",
        "Touches no node: the cluster itself keeps running.",
      ]}
      action="Delete cluster"
      done={`Deleted ${name}.`}
      onConfirm={() => deleteRecord("clusters", id).then(leave)}
    />
  );
}
