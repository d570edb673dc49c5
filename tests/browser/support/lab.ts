import { readFileSync } from "node:fs";
import path from "node:path";
import type { Api } from "./api";
import { test as base } from "./fixtures";
import type { Program } from "./program";
import { email, password, serve, setUp } from "./server";
import { signIn } from "./ui";

interface Lab {
  program: Program;
  api: Api;
  networks: string[];
  clusters: string[];
  talosconfig: string;
  talosconfigFile: string;
}

/** A lab, and a page signed in to a server that may dial only that lab. */
export const test = base.extend<{ labFlags: string; lab: Lab }>({
  labFlags: ["", { option: true }],
  lab: async ({ page, scratch, start, labFlags }, provide) => {
    const dir = path.join(scratch, "lab");
    const read = (name: string) => readFileSync(path.join(dir, name), "utf8");
    const program = start(["lab", "--dir", dir, ...labFlags.split(" ")]);
    const summary = await program.until(() => JSON.parse(read("lab.json")));

    const server = start([...serve(scratch), "--allow-targets", summary.allow_targets]);
    const { url, api } = await setUp(server);
    await page.goto(`${url.origin}/networks`);
    await signIn(page, email, password);
    await provide({
      ...summary,
      program,
      api,
      talosconfig: read("talosconfig"),
      talosconfigFile: path.join(dir, "talosconfig"),
    });
  },
});
