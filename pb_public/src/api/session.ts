import { useQuery } from "@tanstack/react-query";
import { createContext, use, useEffect, useState } from "react";
import { collection, pb, queryClient, refresh, route } from "./client";
import type { User } from "./types";

export const UserContext = createContext<User | null>(null);

/** The signed-in user, for anything inside the shell. */
export function useUser(): User {
  const user = use(UserContext);
  if (!user) throw new Error("useUser needs a signed-in user");
  return user;
}

function storedUser(): User | null {
  return pb.authStore.isValid ? (pb.authStore.record as User | null) : null;
}

/** Follows sign-in and sign-out, in other tabs too. */
export function useStoredUser(): User | null {
  const [user, setUser] = useState(storedUser);

  useEffect(
    () =>
      pb.authStore.onChange(() => {
        const next = storedUser();
        if (next?.id !== user?.id) {
          queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "info" });
        } else if (next?.role !== user?.role) {
          void refresh();
        }
        setUser(next);
      }),
    [user],
  );

  return user;
}

/**
 * Renews the session, and so notices a new role or a revoked token. Lists do not: they answer
 * a bad token with no records.
 */
export function useSessionRenewal(): void {
  useQuery({
    queryKey: ["users", "session"],
    queryFn: async ({ signal }) => (await collection("users").authRefresh({ signal })).record,
  });
}

export async function signIn(email: string, password: string): Promise<void> {
  await collection("users").authWithPassword(email, password);
}

export function signOut(): void {
  pb.authStore.clear();
}

/** What the server tells anyone, signed in or not. */
export function useServerInfo() {
  return useQuery({
    queryKey: ["info"],
    queryFn: ({ signal }) => route<{ needs_setup: boolean; notice: string }>("/info", { signal }),
  });
}

/** The server's own health, for those signed in. */
export function useServerStatus() {
  return useQuery({
    // Under "clusters", because replacing or clearing talosconfigs can end a key error.
    queryKey: ["clusters", "server-status"],
    queryFn: ({ signal }) => route<{ key_error: string }>("/status", { signal }),
  });
}
