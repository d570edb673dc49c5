import { type Query, QueryClient } from "@tanstack/react-query";
import PocketBase, { LocalAuthStore, type SendOptions } from "pocketbase";
import { statusOf } from "./errors";
import type { CollectionName, Collections } from "./types";

export const pb = new PocketBase("/", new LocalAuthStore("talos-manager-auth"));

// Queries cancel through their own signals; the SDK would cancel unrelated requests to one path.
pb.autoCancellation(false);

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      // A server on this machine or network answers even when the browser believes it is offline.
      networkMode: "always",
      retry: (failures, error) => failures < 1 && (statusOf(error) === 0 || statusOf(error) >= 500),
    },
    // A mutation's variables may hold a password or a talosconfig.
    mutations: { networkMode: "always", gcTime: 0 },
  },
});

/** The typed record service of a collection. */
export function collection<Name extends CollectionName>(name: Name) {
  return pb.collection<Collections[Name]>(name);
}

/** Calls a route under /api/talos. */
export function route<Reply>(path: string, options: SendOptions = {}): Promise<Reply> {
  return pb.send<Reply>(`/api/talos${path}`, options);
}

/** Reads a route that answers with a file. The SDK adds the session, and reports a refusal. */
export async function routeFile(path: string, query: Record<string, string>): Promise<Blob> {
  let file = new Blob();
  await route(path, {
    query,
    fetch: async (url, init) => {
      const response = await fetch(url, init);
      if (!response.ok) return response;
      file = await response.blob();
      return Response.json({});
    },
  });
  return file;
}

/** Refetches the queries whose key starts with one of the names, or all. Static ones are left alone. */
export async function refresh(names?: readonly string[]): Promise<void> {
  const filters = {
    predicate: (query: Query) =>
      !query.isStatic() && (!names || names.includes(String(query.queryKey[0]))),
  };
  // Without cancelling, a first fetch that began before the change would keep its stale result.
  await queryClient.cancelQueries(filters);
  await queryClient.invalidateQueries(filters);
}
