import { useQuery } from "@tanstack/react-query";
import { ClientResponseError, type RecordAuthResponse, type SendOptions } from "pocketbase";
import { createContext, use, useEffect, useState } from "react";
import { collection, pb, queryClient, refresh, route } from "./client";
import { InvalidFields, statusOf } from "./errors";
import type { Reply, User } from "./types";

const SIGN_OUT_TIMEOUT_MS = 5000;

let signOutReason = "";
let replacingSession = false;

function clearSession(reason: string): void {
  signOutReason = reason;
  pb.authStore.clear();
}

// Any 401 signs out, except one that asks for a second factor or is for a token that is being replaced.
pb.afterSend = (response: Response, data: { mfaId?: string }, options?: SendOptions) => {
  const current = options?.headers?.Authorization === pb.authStore.token;
  if (response.status === 401 && !data.mfaId && current && !replacingSession) {
    clearSession("Your session has ended. Sign in again.");
  }
  return data;
};

/** Why the last session ended; "" after a plain sign-out. */
export function signOutNote(): string {
  return signOutReason;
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

/** Returns nothing once signed in, and the sign-in's id if it now waits for a code. */
export async function signIn(email: string, password: string): Promise<string | undefined> {
  try {
    await collection("users").authWithPassword(email, password);
    return undefined;
  } catch (error) {
    if (error instanceof ClientResponseError && error.response.mfaId) return error.response.mfaId;
    throw error;
  }
}

/** Has a code mailed for the sign-in that waits, and returns the code's id. */
export async function requestCode(email: string): Promise<string> {
  return (await collection("users").requestOTP(email)).otpId;
}

export async function signInWithCode(mfaId: string, otpId: string, code: string): Promise<void> {
  try {
    await collection("users").authWithOTP(otpId, code.trim(), { query: { mfaId } });
  } catch (error) {
    if (statusOf(error) !== 400) throw error;
    throw new InvalidFields({ code: "That code is wrong, or has expired." });
  }
}

/** Runs work that ends this session. A 401 during it does not count as being signed out. */
async function endingSession(work: () => Promise<void>): Promise<void> {
  replacingSession = true;
  try {
    await work();
  } finally {
    replacingSession = false;
    if (pb.authStore.isValid) void refresh();
  }
}

/** A new password ends every session, so this signs in again, unless that needs a second factor. */
export function changePassword(
  user: User,
  change: { oldPassword: string; password: string; passwordConfirm: string },
): Promise<void> {
  return endingSession(async () => {
    await collection("users").update(user.id, change);
    if (await signIn(user.email, change.password)) clearSession("Sign in with your new password.");
  });
}

/** A new email ends every session too. */
export function changeOwnEmail(save: () => Promise<User>): Promise<void> {
  return endingSession(async () => clearSession(`Sign in as ${(await save()).email}.`));
}

/** Sends the mailed code. The server ends every session, and answers with a new one. */
export function turnOnSecondFactor(otp_id: string, code: string): Promise<void> {
  return endingSession(async () => {
    const options = { method: "POST", body: { otp_id, code } };
    const { token, record } = await route<RecordAuthResponse>("/second-factor", options);
    pb.authStore.save(token, record);
  });
}

/** Ends the session on the server. This browser forgets it even if that fails. */
export function signOut(): Promise<void> {
  return endingSession(async () => {
    const signal = AbortSignal.timeout(SIGN_OUT_TIMEOUT_MS);
    const ended = await route("/sign-out", { method: "POST", signal }).then(
      () => true,
      (error) => statusOf(error) === 401,
    );
    clearSession(
      ended
        ? ""
        : "This browser is signed out, but the server could not be told. There the session lasts until it expires or your password changes.",
    );
  });
}

/** What the server tells anyone, signed in or not. */
export function useServerInfo() {
  return useQuery({
    queryKey: ["info"],
    queryFn: ({ signal }) => route<Reply<"getInfo">>("/info", { signal }),
  });
}

/** The server's own health, for those signed in. */
export function useServerStatus() {
  return useQuery({
    // Under "clusters", because replacing or clearing talosconfigs can end a key error.
    queryKey: ["clusters", "server-status"],
    queryFn: ({ signal }) => route<Reply<"getStatus">>("/status", { signal }),
  });
}
