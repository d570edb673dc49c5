import { CircleArrowUp, ListChecks, Wrench } from "lucide-react";
import { canRequest, isOwner } from "@/api/access";
import { clusterExists } from "@/api/clusters";
import type { Cluster } from "@/api/types";
import { Upgrade } from "@/features/intents/kinds/Upgrade";
import { upkeepItems } from "@/features/intents/menus";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { UpgradeSafeguards } from "./UpgradeSafeguards";

/** The Upgrade button and the Upkeep menu in the heading of a cluster's page. */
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
          ...upkeepItems(cluster, open),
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
