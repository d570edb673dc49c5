import type { User } from "./types";

/** What to call a user, whose name is optional. */
export function userName(user: Pick<User, "name" | "email">): string {
  return user.name || user.email;
}
