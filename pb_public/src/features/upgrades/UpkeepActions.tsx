import { CircleArrowUp, ListChecks, Wrench } from "lucide-react";
import { canRequest, isOwner } from "@/api/access";
import type { Cluster } from "@/api/types";
import { clusterExists } from "@/features/clusters/exists";
import { kinds } from "@/features/intents/kinds";
import { EtcdSnapshot, RenewTalosconfig } from "@/features/requests/Precautions";
import { Reboot, Uncordon } from "@/features/requests/Repairs";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { hookItem } from "./repairItems";
import { Upgrade } from "./Upgrade";
import { UpgradeSafeguards } from "./UpgradeSafeguards";

/** What keeps a running cluster up to date and in repair, for the head of its page. */
export function UpkeepActions({ cluster }: { cluster: Cluster }) {
  const open = useOpenDialog();
  if (!clusterExists(cluster)) return null;
  const editSafeguards = () => open(<UpgradeSafeguards cluster={cluster} />);
  if (!canRequest(cluster.access)) {
    return (
      isOwner(cluster.access) && (
        <Button small icon={ListChecks} onClick={editSafeguards}>
          Upgrade safeguards
        </Button>
      )
    );
  }
  const target = { name: cluster.name, cluster: cluster.id };

  return (
    <>
      <Button small icon={CircleArrowUp} onClick={() => open(<Upgrade cluster={cluster} />)}>
        Upgrade
      </Button>
      <Menu
        label="Upkeep"
        trigger={
          <Button small icon={Wrench}>
            Upkeep
          </Button>
        }
        items={[
          {
            label: "Rolling reboot",
            icon: kinds.reboot.icon,
            onSelect: () => open(<Reboot {...target} />),
          },
          {
            label: "Uncordon nodes",
            icon: kinds.uncordon.icon,
            onSelect: () => open(<Uncordon {...target} />),
          },
          {
            label: "Snapshot etcd",
            icon: kinds.etcd_snapshot.icon,
            onSelect: () => open(<EtcdSnapshot {...target} />),
          },
          cluster.has_talosconfig && {
            label: "Renew talosconfig",
            icon: kinds.renew_talosconfig.icon,
            onSelect: () => open(<RenewTalosconfig cluster={cluster} />),
          },
          Boolean(cluster.after_node_hook) && hookItem(target, open),
          isOwner(cluster.access) && {
            label: "Upgrade safeguards",
            icon: ListChecks,
            onSelect: editSafeguards,
          },
        ]}
      />
    </>
  );
}
