import type { Access } from "@/api/types";

/** The network or cluster that is shared. */
export interface ShareTarget {
  kind: "network" | "cluster";
  id: string;
}

export const levelNames: Record<Access, string> = {
  owner: "Owner",
  editor: "Editor",
  viewer: "Viewer",
};
