import type { Access } from "./types";

/** A grant of one network or cluster to one user or team. */
export interface Share {
  id: string;
  network: string;
  cluster: string;
  user: string;
  team: string;
  level: "viewer" | "editor";
  expand?: { user?: { name: string; email: string }; team?: { name: string; members: string[] } };
}

/** One of the reasons for which someone has access. */
export interface AccessPath {
  kind: "owner" | "admin" | "operator" | "share" | "team";
  level: Access;
  team?: string;
  team_name?: string;
}

/** Someone who has access to a network or cluster. */
export interface Holder {
  user: string;
  name: string;
  email: string;
  disabled: boolean;
  service: boolean;
  level: Access;
  through: AccessPath[];
}
