import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test as base, expect } from "@playwright/test";
import { Api } from "./api";
import { Program } from "./program";
import { signIn } from "./ui";

type Role = "admin" | "member" | "viewer";

/** What `demo` writes to demo.json. */
export interface Demo {
  url: string;
  password: string;
  users: Record<Role, string>;
  spare: { cidr: string; talosconfig: string; context: string };
}

interface Fixtures {
  /** An empty directory, removed after the test. */
  scratch: string;
  /** Starts a command that is stopped after the test. */
  start: (args: string[], settings?: Record<string, string>) => Program;
  /** A demo of the test's own. */
  demo: Demo;
  /** The demo's API, as its admin. */
  api: Api;
  /** Opens a page of the demo and signs in through the form. */
  visit: (page: string, role?: Role) => Promise<void>;
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads dependencies from the pattern
  scratch: async ({}, provide) => {
    const dir = mkdtempSync(path.join(tmpdir(), "talos-manager-browser-"));
    await provide(dir);
    rmSync(dir, { recursive: true });
  },

  // Depends on scratch so that programs stop before their directory goes.
  start: async ({ scratch: _ }, provide) => {
    const programs: Program[] = [];
    await provide((args, settings) => {
      const program = new Program(args, settings);
      programs.push(program);
      return program;
    });
    await Promise.all(programs.map((program) => program.stop()));
  },

  demo: async ({ scratch, start }, provide) => {
    const dir = path.join(scratch, "demo");
    const program = start(["demo", "--http", "127.0.0.1:0", "--dir", dir]);
    const read = (): Demo => JSON.parse(readFileSync(path.join(dir, "demo.json"), "utf8"));
    await provide(await program.until(read));
  },

  api: async ({ demo }, provide) => {
    await provide(await Api.signIn(demo.url, demo.users.admin, demo.password));
  },

  visit: async ({ demo, page }, provide) => {
    await provide(async (location, role = "admin") => {
      await page.goto(demo.url + location);
      await signIn(page, demo.users[role], demo.password);
    });
  },

  // Every test also holds that no script fails, the policy is kept, and no request leaves.
  page: async ({ page }, provide) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(`uncaught: ${error.message}`));
    page.on("console", (message) => {
      if (/Content.Security.Policy/i.test(message.text())) faults.push(message.text());
    });
    page.on("request", (request) => {
      if (request.isNavigationRequest()) return;
      const origin = new URL(page.url()).origin;
      if (!request.url().startsWith(`${origin}/`)) faults.push(`left the origin: ${request.url()}`);
    });
    await provide(page);
    expect(faults).toEqual([]);
  },
});

export { expect };
