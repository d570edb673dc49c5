import { Boxes, type LucideIcon, Network, Server } from "lucide-react";
import type { ComponentType } from "react";
import { ClusterPage } from "@/features/clusters/ClusterPage";
import { ClustersPage } from "@/features/clusters/ClustersPage";
import { HomePage } from "@/features/home/HomePage";
import { MachinePage } from "@/features/machine/MachinePage";
import { MachinesPage } from "@/features/machines/MachinesPage";
import { NetworkPage } from "@/features/networks/NetworkPage";
import { NetworksPage } from "@/features/networks/NetworksPage";

interface AppRoute {
  /** A wouter pattern, such as "/machines/:id". */
  path: string;
  page: ComponentType;
  /** Gives the page a place in the navigation bar. */
  tab?: { label: string; icon: LucideIcon };
  /** Gives the page a place in the user menu. */
  menu?: { label: string; icon: LucideIcon };
  /** Others are not offered the page, and are told so at its address. */
  adminOnly?: boolean;
}

/** Every page behind sign-in, in the order of the navigation bar. */
export const routes: AppRoute[] = [
  { path: "/", page: HomePage },
  { path: "/networks", page: NetworksPage, tab: { label: "Networks", icon: Network } },
  { path: "/networks/:id/:tab?", page: NetworkPage },
  { path: "/machines", page: MachinesPage, tab: { label: "Machines", icon: Server } },
  { path: "/clusters", page: ClustersPage, tab: { label: "Clusters", icon: Boxes } },
  { path: "/clusters/:id/:tab?", page: ClusterPage },
  { path: "/machines/:id/:section?", page: MachinePage },
];
