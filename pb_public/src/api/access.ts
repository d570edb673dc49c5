import type { Access, User } from "./types";

// These decide only what is offered. The server's rules decide what is allowed.

export function canCreate(user: User): boolean {
  return user.role === "admin" || user.role === "member";
}

export function canEdit(access: Access | ""): boolean {
  return access === "owner" || access === "editor";
}

export function isOwner(access: Access | ""): boolean {
  return access === "owner";
}
