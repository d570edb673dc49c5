import { readFileSync } from "node:fs";
import { expect, test } from "./support/fixtures";
import { button, count, openTab, row, rows, submit } from "./support/ui";

test("a newcomer defines a network, scans it, provides a talosconfig, syncs and sees machines", async ({
  page,
  demo,
  api,
  visit,
}) => {
  const dialog = page.getByRole("dialog");
  const urls: string[] = [];
  page.on("request", (request) => urls.push(decodeURIComponent(request.url())));
  await visit("/networks", "member");
  await expect(page.getByRole("region", { name: "Notice" })).toContainText(/simulated/i);

  await button(page, "Add network").click();
  await submit(dialog, "Add network", { Name: "spare", CIDR: demo.spare.cidr });
  await expect(row(page, "spare")).toContainText("Never");

  await button(row(page, "spare"), "Scan now").click();
  await expect(dialog).toContainText("Scan finished");
  const found = await api.list("machines", "network.name = 'spare'");
  const members = found.filter(({ lifecycle }) => lifecycle === "provisioned");
  expect(members.length).toBeGreaterThan(1);
  await expect(count(dialog, "New")).toHaveText(String(found.length));
  await expect(rows(dialog)).toHaveCount(found.length);
  await button(dialog, "Close").click();
  await expect(row(page, "spare")).toContainText(`${found.length} machines`);

  await openTab(page, "Clusters");
  await button(page, "Add cluster").click();
  await dialog.getByLabel("Choose a file").setInputFiles(demo.spare.talosconfig);
  await submit(dialog, "Add cluster");
  await expect(dialog).toContainText("Sync finished");
  await expect(count(dialog, "Assigned")).toHaveText(String(members.length));
  await button(dialog, "Close").click();

  const cluster = row(page, demo.spare.context);
  await expect(cluster).toContainText("Ready");
  await button(cluster, "Sync").click();
  await expect(count(dialog, "Already here")).toHaveText(String(members.length));
  await dialog.getByRole("link", { name: "View machines" }).click();

  await expect(rows(page)).toHaveCount(members.length);
  for (const { id } of members) {
    const machine = await api.first("machines", `id = '${id}'`);
    const shown = row(page, machine.hostname);
    expect(machine.uuid).toMatch(/^[0-9a-f-]{36}$/);
    await expect(shown).toContainText(String(machine.uuid));
    await expect(shown).toContainText(machine.role === "controlplane" ? "Control plane" : "Worker");
    await expect(shown.getByText("Ready", { exact: true })).toBeVisible();
  }

  const file = readFileSync(demo.spare.talosconfig);
  const key = /key: (\S+)/.exec(file.toString())?.[1] ?? "";
  const kept = await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));
  for (const secret of [key, file.toString("base64").slice(0, 60)]) {
    expect(kept + urls.join()).not.toContain(secret);
  }
});
