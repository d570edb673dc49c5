import type { Timestamp, User } from "./types";

/** People with whom networks and clusters are shared together. */
export interface Team {
  id: string;
  updated: Timestamp;
  name: string;
  owner: string;
  members: string[];
  expand?: { owner?: User; members?: User[] };
}

/** What is known of an API token. Its text is in no record. */
export interface ApiToken {
  id: string;
  created: Timestamp;
  user: string;
  name: string;
  /** The token's first characters. */
  prefix: string;
  expires: Timestamp;
  last_used: Timestamp;
}

/** What to call a user, whose name is optional. */
export function userName(user: Pick<User, "name" | "email">): string {
  return user.name || user.email;
}
