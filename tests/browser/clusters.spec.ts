import { readFileSync } from "node:fs";
import type { Api } from "./support/api";
import { type Demo, expect, test } from "./support/fixtures";
import { act, button, field, openTab, row, submit } from "./support/ui";

function onboardSpare(api: Api, demo: Demo) {
  const talosconfig = readFileSync(demo.spare.talosconfig, "utf8");
  return api.create("clusters", { name: "spare", talosconfig });
}

test("a talosconfig is cleared, and replaced from a file saved as UTF-16", async ({
  page,
  demo,
  api,
  visit,
}) => {
  await onboardSpare(api, demo);
  await visit("/clusters");

  await submit(await act(page, "spare", "Clear talosconfig"), "Clear talosconfig");
  await expect(row(page, "spare")).toContainText("No talosconfig");
  await expect(button(row(page, "spare"), "Sync")).toBeHidden();

  const dialog = await act(page, "spare", "Provide talosconfig");
  const buffer = Buffer.from(`\ufeff${readFileSync(demo.spare.talosconfig, "utf8")}`, "utf16le");
  await dialog
    .getByLabel("Choose a file")
    .setInputFiles({ name: "config", mimeType: "text/plain", buffer });
  await submit(dialog, "Save talosconfig");
  await button(row(page, "spare"), "Sync").click();
  await expect(dialog).toContainText("Sync finished");
  await button(dialog, "Close").click();

  // The spare's CA has its record now, so another cluster refuses the file.
  const other = await api.first("clusters", "name != 'spare'");
  await act(page, other.name, "Replace talosconfig");
  await dialog.getByLabel("Choose a file").setInputFiles(demo.spare.talosconfig);
  await field(dialog, `Change the CA of ${other.name}`).check();
  await submit(dialog, "Save talosconfig");
  await expect(dialog.getByRole("alert")).toContainText("already belongs");
});

test("a cluster is edited, marked as deleting and unmarked", async ({ page, api, visit }) => {
  const { name } = await api.first("clusters", "status = 'ready'");
  await visit("/clusters");

  await submit(await act(page, name, "Edit"), "Save", { Description: "Goes in March" });
  await expect(row(page, name)).toContainText("Goes in March");
  await act(page, name, "Mark as deleting");
  await expect(row(page, name)).toContainText("Deleting");
  await act(page, name, "Unmark as deleting");
  await expect(row(page, name)).toContainText("Ready");
});

test("deleting a cluster names the machines that it releases", async ({ page, api, visit }) => {
  const { id, name } = await api.first("clusters", "status = 'ready'");
  const members = await api.list("machines", `cluster = '${id}'`);
  await visit("/clusters");

  const dialog = await act(page, name, "Delete");
  await expect(dialog).toContainText(`Releases ${members.length} machine`);
  await submit(dialog, "Delete cluster");
  await expect(dialog).toBeHidden();
  await expect(row(page, name)).toBeHidden();

  await openTab(page, "Machines");
  await expect(row(page, members[0]?.hostname)).toContainText("Unassigned");
});

test("a sync's report gives each finding with its remedy", async ({ page, api, visit }) => {
  const { id, name } = await api.first("clusters", "status = 'degraded'");
  await visit("/clusters");

  await button(row(page, name), "Sync").click();
  const findings = page.getByRole("dialog").getByRole("list", { name: "Findings" });
  await expect(findings).toBeVisible();
  const recorded = (await api.first("clusters", `id = '${id}'`)).findings;
  for (const { message, remedy } of recorded as { message: string; remedy: string }[]) {
    await expect(findings).toContainText(message);
    await expect(findings).toContainText(remedy.replaceAll("`", ""));
  }
});

test("a file that is no talosconfig is named for what it is", async ({ page, visit }) => {
  const kubeconfig = "apiVersion: v1\nkind: Config\nclusters: []\nusers: []\ncontexts: []\n";
  const dialog = page.getByRole("dialog");
  await visit("/clusters");

  await button(page, "Add cluster").click();
  await submit(dialog, "Continue", { "Or paste the talosconfig": kubeconfig });
  await expect(dialog.getByRole("alert")).toContainText(/kubeconfig/i);
  await expect(field(dialog, "Or paste the talosconfig")).toHaveValue(kubeconfig);
});
