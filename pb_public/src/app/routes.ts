import {
  Boxes,
  CircleUser,
  ClipboardList,
  History,
  type LucideIcon,
  Network,
  Server,
  UserCog,
  UsersRound,
  Webhook,
} from "lucide-react";
import type { ComponentType } from "react";
import { ActivityPage } from "@/features/activity/ActivityPage";
import { ClusterPage } from "@/features/clusters/ClusterPage";
import { ClustersPage } from "@/features/clusters/ClustersPage";
import { HomePage } from "@/features/home/HomePage";
import { IntentPage } from "@/features/intents/IntentPage";
import { IntentsPage } from "@/features/intents/IntentsPage";
import { MachinePage } from "@/features/machines/detail/MachinePage";
import { MachinesPage } from "@/features/machines/MachinesPage";
import { NetworkPage } from "@/features/networks/NetworkPage";
import { NetworksPage } from "@/features/networks/NetworksPage";
import { AccountPage } from "@/features/people/AccountPage";
import { TeamsPage } from "@/features/people/TeamsPage";
import { UserPage } from "@/features/people/UserPage";
import { UsersPage } from "@/features/people/UsersPage";
import { WebhooksPage } from "@/features/webhooks/WebhooksPage";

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
  { path: "/teams", page: TeamsPage, tab: { label: "Teams", icon: UsersRound } },
  { path: "/intents", page: IntentsPage, tab: { label: "Intents", icon: ClipboardList } },
  { path: "/intents/:id", page: IntentPage },
  { path: "/activity", page: ActivityPage, tab: { label: "Activity", icon: History } },
  { path: "/account", page: AccountPage, menu: { label: "Your account", icon: CircleUser } },
  { path: "/users", page: UsersPage, menu: { label: "Users", icon: UserCog }, adminOnly: true },
  { path: "/users/:id/:tab?", page: UserPage, adminOnly: true },
  {
    path: "/webhooks",
    page: WebhooksPage,
    menu: { label: "Webhooks", icon: Webhook },
    adminOnly: true,
  },
];
