import { useRef, useState } from "react";
import { collection, refresh } from "./client";
import { Creation, newId } from "./creating";
import { Edit, type Fields, type Setting } from "./editing";
import { statusOf } from "./errors";
import type { CollectionName, Collections, Timestamp } from "./types";

/**
 * Returns the function with which a form saves all its values. Given the record that the form
 * opened with, it sends only what changed, and a Form shows any conflict that it throws. Given
 * none, it creates one, and only one however often a lost reply makes the person try.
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
 * For a record that is of no use without its reply, such as a token. The function gives the id to
 * create it under, having deleted what an earlier try made.
 */
export function useSoleId(name: CollectionName) {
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

/** Changes a list of ids by its differences, which go together with someone else's. */
export function listChanges(field: string, before: string[], after: string[]): Fields {
  return {
    [`${field}+`]: after.filter((id) => !before.includes(id)),
    [`${field}-`]: before.filter((id) => !after.includes(id)),
  };
}
