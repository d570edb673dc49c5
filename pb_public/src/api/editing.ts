import { collection } from "./client";
import { fieldErrors, statusOf } from "./errors";
import type { CollectionName, Timestamp } from "./types";

export type Fields = Record<string, unknown>;

/** A record as it was at one time. */
export interface Version extends Fields {
  id: string;
  updated: Timestamp;
}

export type Choice = "mine" | "theirs" | "both";

/** Fields that form one setting: they are sent together, and a conflict in one covers all. */
export interface Setting {
  fields: string[];
  label: string;
  show: (values: Fields) => string;
}

/** One field, or setting, in its two versions. */
export interface Dispute {
  field: string;
  label?: string;
  mine: unknown;
  theirs: unknown;
}

/** Someone else changed what a form would change. The choice holds for the form's next submission. */
export class Conflict extends Error {
  constructor(
    readonly disputes: Dispute[],
    readonly combinable: boolean,
    readonly choose: (choice: Choice) => void,
  ) {
    super("Someone else changed this while you were editing it.");
  }
}

const MAX_TRIES = 4;

const isMap = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Normalises what a form cannot tell apart: numbers and their text, line ends, the order of keys. */
function normalise(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(normalise);
  if (!isMap(value)) return String(value ?? "").replace(/\r\n?/g, "\n");
  return Object.keys(value)
    .sort()
    .map((key) => [key, normalise(value[key])]);
}

/** Whether two values of a field are the same. An empty list may arrive as null. */
export function same(a: unknown, b: unknown): boolean {
  const [first, second] = [a, b].map((value) =>
    JSON.stringify(normalise(value)).replace(/^\[]$/, '""'),
  );
  return first === second;
}

/** The values that differ from those of the record. */
export function changesTo(record: Fields, values: Fields): Fields {
  return Object.fromEntries(
    Object.entries(values).filter(
      ([field, value]) => value !== undefined && !same(value, record[field]),
    ),
  );
}

/** Two people's changes to a map, such as labels, in one; undefined if both changed one entry. */
function combine(base: unknown, mine: unknown, theirs: unknown): Fields | undefined {
  if (!isMap(mine) || !isMap(theirs)) return undefined;
  const was = new Map(Object.entries(base ?? {}));
  const typed = new Map(Object.entries(mine));
  const both = new Map(Object.entries(theirs));
  for (const key of new Set([...was.keys(), ...typed.keys()])) {
    const value = typed.get(key);
    if (value === was.get(key)) continue;
    if (both.get(key) !== was.get(key) && both.get(key) !== value) return undefined;
    if (typed.has(key)) both.set(key, value);
    else both.delete(key);
  }
  return Object.fromEntries(both);
}

/** One form's edit of one record. It sends only what changed, and asks before it overwrites someone else's change. */
export class Edit {
  private setting?: Setting;
  private decided?: { choice: Choice; fields: string[]; seen: Version };

  constructor(
    private readonly name: CollectionName,
    private readonly base: Version,
  ) {}

  /** Throws a Conflict if someone has changed the same fields since the form opened. */
  async save(values: Fields, setting?: Setting): Promise<unknown> {
    this.setting = setting;
    const { base, decided } = this;
    this.decided = undefined;
    let current = decided?.seen ?? base;

    const changes: Fields = {};
    const resolved: string[] = [];
    const wanted = [...Object.keys(changesTo(base, values)), ...(decided?.fields ?? [])];
    for (const field of this.withSetting(wanted)) {
      changes[field] = values[field];
      if (!decided?.fields.includes(field)) continue;
      if (decided.choice === "theirs") delete changes[field];
      if (decided.choice === "both") {
        const both = combine(base[field], values[field], current[field]);
        if (!both) continue;
        changes[field] = both;
      }
      resolved.push(field);
    }

    // A list sent as "members+" and "members-" cannot undo another's change, so it is simply sent again.
    let refused: string[] = [];
    for (let tries = 1; ; tries++) {
      const changedByOthers = (field: string) =>
        !same(current[field], base[field]) && !same(current[field], changes[field]);
      const disputed = Object.keys(changes).filter(
        (field) => refused.includes(field) || (!resolved.includes(field) && changedByOthers(field)),
      );
      if (disputed.length > 0) {
        // The user makes one choice for all fields in conflict, so those resolved earlier are included.
        const fields = this.withSetting([...(decided?.fields ?? []), ...disputed]);
        throw this.conflict(fields, values, current);
      }
      try {
        const headers = { "If-Match": `"${current.updated}"` };
        return await collection(this.name).update(base.id, changes, { headers });
      } catch (error) {
        if (statusOf(error) !== 412 || tries === MAX_TRIES) throw error;
        refused = Object.keys(fieldErrors(error));
        resolved.length = 0;
        current = await collection(this.name).getOne<Version>(base.id);
      }
    }
  }

  private withSetting(fields: string[]): string[] {
    const linked = this.setting?.fields ?? [];
    const touched = fields.some((field) => linked.includes(field));
    return [...new Set(touched ? [...fields, ...linked] : fields)];
  }

  private conflict(fields: string[], values: Fields, seen: Version): Conflict {
    const { base, setting } = this;
    const disputes = fields.flatMap((field): Dispute[] => {
      if (!setting?.fields.includes(field)) {
        return [{ field, mine: values[field], theirs: seen[field] }];
      }
      const { label, show } = setting;
      const whole = { field, label, mine: show(values), theirs: show(seen) };
      return field === setting.fields[0] ? [whole] : [];
    });
    const combinable = fields.every((field) => combine(base[field], values[field], seen[field]));
    return new Conflict(disputes, combinable, (choice) => {
      this.decided = { choice, fields, seen };
    });
  }
}
