import { route } from "@/api/client";
import type { Cluster, Reply } from "@/api/types";

const MAX_BYTES = 1 << 20;

/** A talosconfig and what the server read in it. It lives in a dialog's state and nowhere else. */
export type Talosconfig = Reply<"listContexts"> & { content: string };
export type TalosContext = Talosconfig["contexts"][number];

/** Asks the server what a talosconfig holds. Nothing is stored or dialled. */
export async function inspectTalosconfig(content: string): Promise<Talosconfig> {
  const reply = await route<Reply<"listContexts">>("/talosconfig/contexts", {
    method: "POST",
    body: { talosconfig: content },
  });
  return { ...reply, content };
}

/** A file's bytes as base64. Reading it as text would garble one saved as UTF-16. */
export async function encodeFile(file: File): Promise<string> {
  if (file.size > MAX_BYTES)
    throw new Error("This file is over 1 MiB, so it cannot be a talosconfig.");
  if (file.size === 0) throw new Error("This file is empty.");
  const bytes = new Uint8Array(await file.arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** The context to preselect. One with the cluster's own CA is preferred, even if it has expired. */
export function proposedContext(file: Talosconfig, cluster?: Cluster): TalosContext | undefined {
  const own = file.contexts.filter(
    ({ ca_fingerprint }) => ca_fingerprint !== "" && ca_fingerprint === cluster?.ca_fingerprint,
  );
  const usable = (own.length > 0 ? own : file.contexts).filter((context) => !context.problem);
  const named = (name?: string) => usable.find((context) => context.name === name);
  return named(cluster?.context) ?? named(file.current) ?? usable[0] ?? own[0];
}
