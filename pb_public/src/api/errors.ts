import { ClientResponseError } from "pocketbase";
import { sentence, words } from "@/lib/text";
import type { Schemas } from "./types";

/** Errors that a form found itself, by the names of its controls. */
export class InvalidFields extends Error {
  constructor(readonly fields: Record<string, string>) {
    super(Object.values(fields).join(" "));
  }
}

/** Messages with these codes are whole sentences. Others, such as "Cannot be blank.", need their field. */
const SELF_CONTAINED = [
  "validation_invalid_value",
  "validation_not_permitted",
  "validation_changed_since",
];

/** The HTTP status of a failed request; 0 if there was no answer. */
export function statusOf(error: unknown): number {
  return error instanceof ClientResponseError ? error.status : 0;
}

/** Whether a request surely changed nothing. With no answer, or a proxy's 502, that is unknown. */
export function wasRefused(error: unknown): boolean {
  return statusOf(error) >= 400 && statusOf(error) < 500;
}

export function fieldProblems(error: unknown): Record<string, Schemas["FieldError"] | undefined> {
  return error instanceof ClientResponseError ? (error.response.data ?? {}) : {};
}

/** What is wrong with each field, by its name. */
export function fieldErrors(error: unknown): Record<string, string> {
  if (error instanceof InvalidFields) return error.fields;
  return Object.fromEntries(
    Object.entries(fieldProblems(error)).map(([field, problem]) => [
      field,
      problem?.message ?? "The server does not take this value.",
    ]),
  );
}

/** "after_node_hook" as "After node hook". */
export function fieldWords(field: string): string {
  return sentence(words(field)).slice(0, -1);
}

/** Says what went wrong, leaving out the errors of fields that show their own. */
export function errorMessage(error: unknown, shownFields: readonly string[] = []): string {
  if (error instanceof ClientResponseError && error.status === 0) {
    return "The server did not answer. Check your connection and try again.";
  }
  if (error instanceof ClientResponseError && !error.response.message) {
    // Such as a proxy's own page.
    return `The server could not be reached (HTTP ${error.status}). Try again in a moment.`;
  }
  const fields = Object.entries(fieldErrors(error));
  if (fields.length === 0) return error instanceof Error ? error.message : String(error);
  return fields
    .filter(([field]) => !shownFields.includes(field))
    .map(([field, message]) => {
      const code = fieldProblems(error)[field]?.code;
      return code && !SELF_CONTAINED.includes(code) ? `${fieldWords(field)}: ${message}` : message;
    })
    .join(" ");
}
