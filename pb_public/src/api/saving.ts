import { useRef, useState } from "react";
import { collection, refresh } from "./client";
import { Creation, newId } from "./creating";
import { Edit, type Fields, type Setting } from "./editing";
import { statusOf } from "./errors";
import type { CollectionName, Collections, Timestamp } from "./types";

/**
 * Returns the function with which a form saves all its values. Given the record that the form
 * opened with, it sends only what changed, and a Form shows any conflict that it throws. Given
 * none, it creates one. A retry after a lost reply does not create a second.
 */
export function useSave<Name extends CollectionName>(
  name: Name,
  record?: Collections[Name] & { updated: Timestamp },
  setting?: Setting,
) {
  const start = (base: typeof record) => (base ? new Edit(name, { ...base }) : new Creation(name));
  const [saving, setSaving] = useState(() => start(record));

  return async (values: Fields) => {
    const sent = saving instanceof Edit ? saving.save(values, setting) : saving.save(values);
    const saved = (await sent) as NonNullable<typeof record>;
    // For a form that stays open.
    setSaving(start(record && saved));
    void refresh([name]);
    return saved;
  };
}

/**
 * For a record that is useless if its reply is lost, such as a token. The returned function deletes
 * what an earlier try created, and gives the id for the next try.
 */
export function useRetryId(name: CollectionName) {
  const id = useRef<string>(undefined);
  return async () => {
    if (id.current) {
      await collection(name)
        .delete(id.current)
        .catch((error) => {
          if (statusOf(error) !== 404) throw error;
        });
    }
    id.current ??= newId();
    return id.current;
  };
}

/** Changes a list of ids by adding and removing, so that someone else's change is kept. */
export function listChanges(field: string, before: string[], after: string[]): Fields {
  return {
    [`${field}+`]: after.filter((id) => !before.includes(id)),
    [`${field}-`]: before.filter((id) => !after.includes(id)),
  };
}
