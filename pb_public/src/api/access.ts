import { pb } from "./client";
import type { Access, User } from "./types";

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
