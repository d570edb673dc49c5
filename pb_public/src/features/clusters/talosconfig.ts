import { route } from "@/api/client";
import type { Cluster, Timestamp } from "@/api/types";

const MAX_BYTES = 1 << 20;

export interface TalosContext {
  name: string;
  endpoints: string[] | null;
  nodes: string[] | null;
  ca_fingerprint: string;
  role: string;
  expires: Timestamp;
  /** Why this context cannot be used; "" if it can. */
  problem: string;
  /** A setting that is not followed, or "". */
  notice: string;
  needs_endpoints: boolean;
}

/** A talosconfig and what the server read in it. It lives in a dialog's state and nowhere else. */
export interface Talosconfig {
  content: string;
  current: string;
  contexts: TalosContext[];
}

/** Asks the server what a talosconfig holds. Nothing is stored or dialled. */
export async function inspectTalosconfig(content: string): Promise<Talosconfig> {
  const reply = await route<Omit<Talosconfig, "content">>("/talosconfig/contexts", {
    method: "POST",
    body: { talosconfig: content },
  });
  return { ...reply, content };
}

/** A file's bytes as base64. Reading it as text would garble one saved as UTF-16. */
export async function encodeFile(file: File): Promise<string> {
  if (file.size > MAX_BYTES) throw new Error("This file is over 1 MiB, so it is no talosconfig.");
  if (file.size === 0) throw new Error("This file is empty.");
  const bytes = new Uint8Array(await file.arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** The context to propose. For a cluster its CA comes first: an expired one beats another cluster's. */
export function proposedContext(file: Talosconfig, cluster?: Cluster): TalosContext | undefined {
  const own = file.contexts.filter(
    ({ ca_fingerprint }) => ca_fingerprint !== "" && ca_fingerprint === cluster?.ca_fingerprint,
  );
  const usable = (own.length > 0 ? own : file.contexts).filter((context) => !context.problem);
  const named = (name?: string) => usable.find((context) => context.name === name);
  return named(cluster?.context) ?? named(file.current) ?? usable[0] ?? own[0];
}
