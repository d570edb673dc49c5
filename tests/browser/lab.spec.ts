import { expect } from "./support/fixtures";
import { test } from "./support/lab";
import { button, count, field, openTab, row, submit } from "./support/ui";

const NODES = 2;

test.use({ labFlags: `--clusters=2 --nodes=${NODES} --blank=0` });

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
