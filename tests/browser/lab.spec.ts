import { readFileSync } from "node:fs";
import path from "node:path";
import type { Api } from "./support/api";
import { test as base, expect } from "./support/fixtures";
import type { Program } from "./support/program";
import { email, password, serve, setUp } from "./support/server";
import { button, count, field, openTab, row, signIn, submit } from "./support/ui";

const NODES = 2;

interface Lab {
  program: Program;
  api: Api;
  networks: string[];
  clusters: string[];
  talosconfig: string;
}

/** A lab of two clusters, and a page signed in to a server that may dial only that lab. */
const test = base.extend<{ lab: Lab }>({
  lab: async ({ page, scratch, start }, provide) => {
    const dir = path.join(scratch, "lab");
    const read = (name: string) => readFileSync(path.join(dir, name), "utf8");
    const program = start(["lab", "--dir", dir, "--clusters=2", `--nodes=${NODES}`, "--blank=0"]);
    const summary = await program.until(() => JSON.parse(read("lab.json")));

    const server = start([...serve(scratch), "--allow-targets", summary.allow_targets]);
    const { url, api } = await setUp(server);
    await page.goto(`${url.origin}/networks`);
    await signIn(page, email, password);
    await provide({ ...summary, program, api, talosconfig: read("talosconfig") });
  },
});

test("a scan's progress is live while hosts are slow to answer", async ({ page, lab }) => {
  await lab.api.create("networks", { name: "rack", cidr: lab.networks[0] });
  const dialog = page.getByRole("dialog");

  await lab.program.whileFrozen(async () => {
    await button(row(page, "rack"), "Scan now").click();
    // The empty addresses refuse at once; the frozen nodes hold the scan open.
    await expect(dialog).toContainText(/2\d\d of 25\d addresses/);
    await expect(dialog.getByRole("progressbar")).toHaveAttribute("value", /^2\d\d$/);
    await expect(page.getByLabel("Scanning rack")).toBeAttached();
  });

  await expect(count(dialog, "New")).toHaveText(String(NODES));
  await expect(page.getByLabel("Scanning rack")).not.toBeAttached();
});

test("several pasted contexts are added at once, and one that is refused can be mended", async ({
  page,
  lab,
}) => {
  const dialog = page.getByRole("dialog");
  const first = dialog.getByRole("region", { name: `Context ${lab.clusters[0]}` });
  const second = dialog.getByRole("region", { name: `Context ${lab.clusters[1]}` });
  const endpoints = [...lab.talosconfig.matchAll(/endpoints:\s+- (\S+)/g)];
  const [declaration = "", endpoint = ""] = endpoints[1] ?? [];
  const pasted = lab.talosconfig.replace(declaration, "endpoints: []");

  await openTab(page, "Clusters");
  await button(page, "Add cluster").click();
  await submit(dialog, "Continue", { "Or paste the talosconfig": pasted });
  await button(dialog, "Select all").click();
  await expect(field(second, "Endpoints")).toHaveAccessibleDescription(/names none/);

  await field(second, "Endpoints").fill(`${endpoint}:6443`);
  await button(dialog, "Add 2 clusters").click();
  await expect(count(first, "Created")).toHaveText(String(NODES));
  await expect(field(second, "Endpoints")).toHaveAccessibleDescription(/Kubernetes/);

  await field(second, "Endpoints").fill(endpoint);
  await button(dialog, "Add cluster").click();
  await expect(count(second, "Created")).toHaveText(String(NODES));
  await button(dialog, "Close").click();
  for (const name of lab.clusters) await expect(row(page, name)).toContainText("Ready");
});
