import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { collection, pb, refresh } from "./client";
import type { CollectionName } from "./types";

// Every query key starts with its collection's name, which is how realtime events find it.

interface ReadOptions {
  filter?: string;
  sort?: string;
  expand?: string;
  fields?: string;
}

/** A filter expression with its {:placeholders} safely bound. */
export function where(expression: string, values: Record<string, unknown>): string {
  return pb.filter(expression, values);
}

/** Joins the filters that are not empty. */
export function allOf(...filters: string[]): string {
  return filters
    .filter(Boolean)
    .map((filter) => `(${filter})`)
    .join(" && ");
}

/** One page of a collection. The previous page stays on screen while the next loads. */
export function usePage<Name extends CollectionName>(
  name: Name,
  page: number,
  perPage: number,
  options: ReadOptions,
) {
  return useQuery({
    queryKey: [name, "page", page, perPage, options],
    queryFn: ({ signal }) => collection(name).getList(page, perPage, { ...options, signal }),
    placeholderData: keepPreviousData,
  });
}

/** Every matching record. Name the `fields` when there can be many. */
export function useAll<Name extends CollectionName>(name: Name, options: ReadOptions) {
  return useQuery({
    queryKey: [name, "all", options],
    queryFn: ({ signal }) => collection(name).getFullList({ ...options, signal }),
  });
}

/** The id and name of every network or cluster, reread only when one of those changes. */
export function useNameList(name: "networks" | "clusters") {
  return useQuery({
    queryKey: ["names", name],
    queryFn: ({ signal }) =>
      collection(name).getFullList({ fields: "id,name", sort: "name", signal }),
  });
}

/** One record, kept current. */
export function useRecord<Name extends CollectionName>(
  name: Name,
  id: string,
  options: ReadOptions = {},
) {
  return useQuery({
    queryKey: [name, "one", id, options],
    queryFn: ({ signal }) => collection(name).getOne(id, { ...options, signal }),
  });
}

/** How many records match. */
export function useCount(name: CollectionName, filter: string) {
  return useQuery({
    queryKey: [name, "count", filter],
    queryFn: async ({ signal }) =>
      (await collection(name).getList(1, 1, { filter, fields: "id", signal })).totalItems,
    // Counts are quoted in confirmations, where an old one would mislead.
    gcTime: 0,
  });
}

/** Writes at once, for a button. It creates a record when there is no id. Forms have useSave. */
export async function saveRecord<Name extends CollectionName>(
  name: Name,
  id: string | undefined,
  body: Record<string, unknown>,
) {
  const record = await (id ? collection(name).update(id, body) : collection(name).create(body));
  void refresh([name]);
  return record;
}

/** Deletes the record. Cascades may touch any collection, so everything is refetched. */
export async function deleteRecord(name: CollectionName, id: string): Promise<void> {
  await collection(name).delete(id);
  void refresh();
}
