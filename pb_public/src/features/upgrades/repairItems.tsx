import type { ReactElement } from "react";
import type { Machine } from "@/api/types";
import { kinds } from "@/features/intents/kinds";
import { machineName } from "@/features/machines/display";
import { Reboot, Rollback, RunHook, type Target, Uncordon } from "@/features/requests/Repairs";
import { canChangeMember } from "@/features/requests/Unassign";
import type { MenuItem } from "@/ui/Menu";

type Open = (dialog: ReactElement) => void;

/** What may be asked of a node even while a halted intent holds its cluster. */
export function repairsOf(node: Required<Target>, open: Open): MenuItem[] {
  return [
    { label: "Reboot", icon: kinds.reboot.icon, onSelect: () => open(<Reboot {...node} />) },
    {
      label: "Roll back Talos",
      icon: kinds.rollback.icon,
      onSelect: () => open(<Rollback {...node} />),
    },
    { label: "Uncordon", icon: kinds.uncordon.icon, onSelect: () => open(<Uncordon {...node} />) },
  ];
}

export function hookItem(target: Target, open: Open): MenuItem {
  return {
    label: "Run after-node hook",
    icon: kinds.run_hook.icon,
    onSelect: () => open(<RunHook {...target} />),
  };
}

/** The repairs in a machine's menu: none, unless it is a member that the user may change. */
export function repairItems(machine: Machine, open: Open): (MenuItem | false)[] {
  if (!canChangeMember(machine)) return [];
  const node = { name: machineName(machine), cluster: machine.cluster, machine: machine.id };
  return [
    ...repairsOf(node, open),
    Boolean(machine.expand?.cluster?.after_node_hook) && hookItem(node, open),
  ];
}
