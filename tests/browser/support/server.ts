import path from "node:path";
import { expect } from "@playwright/test";
import { Api } from "./api";
import type { Program } from "./program";

export const email = "root@example.com";
export const password = "a long enough password";

/** The arguments of a server that does nothing on a schedule. */
export function serve(dir: string, address = "127.0.0.1:0"): string[] {
  const quiet = ["--scan-cron", "off", "--sync-cron", "off"];
  return ["serve", "--http", address, "--dir", path.join(dir, "data"), ...quiet];
}

export async function setupLink(server: Program): Promise<URL> {
  return new URL(await server.until(() => /http:\S+\/setup#\S+/.exec(server.output)?.[0]));
}

/** Creates a new server's administrator without the browser. */
export async function setUp(server: Program): Promise<{ url: URL; api: Api }> {
  const url = await setupLink(server);
  const response = await fetch(`${url.origin}/api/talos/setup`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ token: url.hash.slice(1), email, password }),
  });
  expect(response.ok, await response.text()).toBe(true);
  return { url, api: await Api.signIn(url.origin, email, password) };
}
