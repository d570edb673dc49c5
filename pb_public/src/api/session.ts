import { useQuery } from "@tanstack/react-query";
import type { SendOptions } from "pocketbase";
import { createContext, use, useEffect, useState } from "react";
import { collection, pb, queryClient, refresh, route } from "./client";
import type { User } from "./types";

let endedByServer = false;
let replacingSession = false;

// A 401 anywhere signs out, unless it answers a token that has been, or is being, replaced.
pb.afterSend = (response: Response, data: unknown, options?: SendOptions) => {
  const current = options?.headers?.Authorization === pb.authStore.token;
  if (response.status === 401 && current && !replacingSession) {
    endedByServer = true;
    pb.authStore.clear();
  }
  return data;
};

/** Whether the last session ended by the server's word rather than by signing out. */
export function sessionWasEnded(): boolean {
  return endedByServer;
}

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

/** Renews the session, and so notices a new name or role. */
export function useSessionRenewal(): void {
  useQuery({
    queryKey: ["users", "session"],
    queryFn: async ({ signal }) => (await collection("users").authRefresh({ signal })).record,
  });
}

export async function signIn(email: string, password: string): Promise<void> {
  await collection("users").authWithPassword(email, password);
}

/** A new password ends every session, so this one is begun again without leaving the page. */
export async function changePassword(
  user: User,
  change: { oldPassword: string; password: string; passwordConfirm: string },
): Promise<void> {
  replacingSession = true;
  try {
    await collection("users").update(user.id, change);
    await signIn(user.email, change.password);
  } finally {
    replacingSession = false;
    void refresh();
  }
}

export function signOut(): void {
  endedByServer = false;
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
