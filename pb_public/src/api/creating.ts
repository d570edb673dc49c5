import { collection } from "./client";
import { changesTo, type Fields, same } from "./editing";
import { statusOf, wasRefused } from "./errors";
import type { CollectionName, Collections } from "./types";

const ID_LENGTH = 15;

/** A random id in the form of the server's own. */
export function newId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(ID_LENGTH));
  return Array.from(bytes, (byte) => (byte % 36).toString(36)).join("");
}

/**
 * Creates one record, however often it is retried. Every try sends the same id, so if a reply was
 * lost, the next try finds the record instead of creating a second.
 */
export class Creation<Name extends CollectionName> {
  readonly id = newId();
  /** The values of each try that may have reached the server. */
  private readonly sent: Fields[] = [];

  constructor(private readonly name: Name) {}

  /** If an earlier try made the record with other values, `amend` decides what becomes of it. */
  async save(values: Fields, amend = this.update): Promise<Collections[Name]> {
    const records = collection(this.name);
    const earlier = [...this.sent];
    this.sent.push(values);
    try {
      return await records.create({ ...values, id: this.id });
    } catch (error) {
      if (!wasRefused(error)) throw error;
      if (earlier.length === 0) {
        this.sent.pop();
        throw error;
      }
      const made = await records.getOne(this.id).catch((missing) => {
        throw statusOf(missing) === 404 ? error : missing;
      });
      return earlier.every((tried) => same(tried, values)) ? made : amend(made, values);
    }
  }

  private readonly update = (made: Collections[Name], values: Fields) =>
    collection(this.name).update(this.id, changesTo({ ...made }, values));
}
