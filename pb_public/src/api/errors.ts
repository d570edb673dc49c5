import { ClientResponseError } from "pocketbase";

/** The HTTP status of a failed request; 0 if there was no answer. */
export function statusOf(error: unknown): number {
  return error instanceof ClientResponseError ? error.status : 0;
}

/** PocketBase's validation messages, by field name. */
export function fieldErrors(error: unknown): Record<string, string> {
  if (!(error instanceof ClientResponseError)) return {};
  const data: Record<string, { message?: string }> = error.response.data ?? {};
  return Object.fromEntries(
    Object.entries(data).map(([field, detail]) => [field, detail?.message ?? "Invalid value."]),
  );
}

/** Says what went wrong, leaving out the errors of fields that show their own. */
export function errorMessage(error: unknown, shownFields: readonly string[] = []): string {
  if (error instanceof ClientResponseError && error.status === 0) {
    return "The server did not answer. Check your connection and try again.";
  }
  const fields = Object.entries(fieldErrors(error));
  if (fields.length === 0) return error instanceof Error ? error.message : String(error);
  return fields
    .filter(([field]) => !shownFields.includes(field))
    .map(([field, message]) => `${field}: ${message}`)
    .join(" ");
}
