/** "1 machine", "1,200 machines". */
export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Splits what was typed as a list, on commas and white space. */
export function splitList(text = ""): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

/** The inverse of splitList. An empty JSON field arrives as null. */
export function joinList(items: readonly string[] | null): string {
  return (items ?? []).join(", ");
}

/** Orders versions by their numbers, so that v1.9 comes before v1.10. */
export const compareVersions = new Intl.Collator("en", { numeric: true }).compare;

/** Makes a sentence of a message that may lack its capital and its full stop. */
export function sentence(text: string): string {
  return text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.!?]$/, "$&.");
}

/** Joins the parts that are not empty with " · ". */
export function dotted(...parts: (string | false | 0)[]): string {
  return parts.filter(Boolean).join(" · ");
}

/** "after_node_hook" as "after node hook". */
export function words(name: string): string {
  return name.replaceAll("_", " ");
}
