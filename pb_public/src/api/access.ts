import { pb } from "./client";
import type { Access, Machine, User } from "./types";

// These decide only what is offered. The server's rules decide what is allowed.

export function canCreate({ role }: Pick<User, "role">): boolean {
  return role === "admin" || role === "member";
}

export function canEdit(access: Access | ""): boolean {
  return access === "owner" || access === "editor";
}

/**
 * Whether the signed-in user may request an intent, or add a patch or share, where they have
 * this access. Each is a new record, so the role counts too.
 */
export function canRequest(access: Access | ""): boolean {
  const user = pb.authStore.record as User | null;
  return user !== null && canCreate(user) && canEdit(access);
}

export function isOwner(access: Access | ""): boolean {
  return access === "owner";
}

/** Whether the machine is blank, and the user may ask for it to join a cluster. */
export function canAssign({ lifecycle, status, access }: Machine): boolean {
  return lifecycle === "maintenance" && status === "unassigned" && canRequest(access);
}

/** Whether the machine is a member that the user may request intents for. */
export function canChangeMember({ status, cluster_access }: Machine): boolean {
  return (status === "ready" || status === "not_ready") && canRequest(cluster_access);
}
