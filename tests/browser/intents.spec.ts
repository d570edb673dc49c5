import type { Locator, Page } from "@playwright/test";
import type { Api } from "./support/api";
import { expect, test } from "./support/fixtures";
import { act, button, field, openSection, row, rows, submit } from "./support/ui";
import { expectUsable } from "./support/usable";

const BLANK = "lifecycle = 'maintenance' && status = 'unassigned'";
const RUNNER = { timeout: 60_000 };

const state = (page: Page) => page.locator(".tiles").getByRole("status");
const firstDisk = (scope: Locator) => scope.getByRole("radio", { disabled: false }).first();
const healthyCluster = (api: Api) => api.first("clusters", "status = 'ready' && site = ''");

test("a blank machine is assigned, approved and becomes Ready", async ({ page, api, visit }) => {
  test.slow();
  const cluster = await healthyCluster(api);
  const machine = await api.first("machines", BLANK);
  const dialog = page.getByRole("dialog");
  await visit(`/machines/${machine.id}`);

  await button(page, "Assign").click();
  await field(dialog, "Cluster").selectOption(cluster.id);
  await firstDisk(dialog).check();
  await expectUsable(page);
  await submit(dialog, "Assign", { Hostname: "newcomer" });

  await expect(state(page)).toHaveText("Needs approval", RUNNER);
  await expect(page.getByRole("region", { name: "Config changes" })).toContainText(/\+.*newcomer/);
  await expectUsable(page);
  await button(page, "Approve").click();
  await expect(state(page)).toHaveText("Done", RUNNER);
  await expect(page.getByRole("img", { name: "Not started" })).toHaveCount(0);

  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 375, height: 700 });
  await expectUsable(page);
  await page.locator(".tiles").getByRole("link", { name: "newcomer" }).click();
  await expect(page.locator(".machine-summary")).toContainText("Ready");
});

test("a cluster is requested from blank machines, and cancelled", async ({ page, api, visit }) => {
  const machine = await api.first("machines", BLANK);
  const dialog = page.getByRole("dialog");
  await visit("/clusters");

  await button(page, "Create from blank machines").click();
  await expect(button(dialog, "Create cluster")).toBeDisabled();
  await field(dialog, String(machine.hostname || machine.address))
    .getByRole("checkbox")
    .check();
  await firstDisk(dialog).check();
  await expectUsable(page);
  await submit(dialog, "Create cluster", { Name: "fresh" });

  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Create fresh");
  const intent = await api.first("intents", "kind = 'create_cluster'");
  expect(intent.params).toMatchObject({
    machines: [{ machine: machine.id, role: "controlplane" }],
  });
  const { origin } = new URL(page.url());
  await expect(page.getByText(`talos-manager run ${intent.id} --server ${origin}`)).toBeAttached();

  await page.goto(`${origin}/machines/${machine.id}`);
  await page.getByRole("list", { name: "Open intents" }).getByRole("link").click();
  await button(page, "Cancel").click();
  await button(dialog, "Cancel intent").click();
  await expect(state(page)).toHaveText("Cancelled");

  await page.goto(`${origin}/intents?kind=create_cluster&state=cancelled`);
  await expect(rows(page)).toHaveCount(1);
  await expectUsable(page);
  await page.goto(`${origin}/intents?kind=create_cluster&state=open`);
  await expect(page.getByText("No intent matches")).toBeVisible();
});

test("a patch is checked on saving, and its plan shows the diff", async ({ page, api, visit }) => {
  const cluster = await healthyCluster(api);
  const dialog = page.getByRole("dialog");
  await visit(`/clusters/${cluster.id}`);

  await openSection(page, "Patches");
  await button(page, "Add patch").click();
  await field(dialog, "Applies to").selectOption("worker");
  await submit(dialog, "Add patch", { Name: "racks", Patch: "machine:\n  nodeLabelz: {a: b}" });
  await expect(field(dialog, "Patch")).toHaveAccessibleDescription(/nodeLabelz/);
  await expectUsable(page);
  await submit(dialog, "Add patch", { Patch: "machine:\n  nodeLabels:\n    shelf: top" });
  await expect(row(page, "racks")).toContainText("Workers");

  await button(page, "Apply config").click();
  await button(dialog, "Request plan").click();
  const changes = page.getByRole("region", { name: "Config changes" });
  await expect(changes).toContainText(/\+\s+shelf: top/, RUNNER);
});

test("a danger is accepted by name, and the approver sees that", async ({ page, api, visit }) => {
  const cluster = await healthyCluster(api);
  const worker = await api.first("machines", `cluster = '${cluster.id}' && role = 'worker'`);
  const target = { cluster: cluster.id, machine: worker.id };
  const body = "machine:\n  nodeAnnotations:\n    vault: op://ops/rack/name";
  const patch = await api.create("patches", { ...target, name: "unfilled", body });
  const { id } = await api.create("intents", { kind: "apply_config", ...target });
  await visit(`/intents/${id}`);

  await expect(state(page)).toHaveText("Blocked", RUNNER);
  await button(page, "Accept this risk").click();
  await expectUsable(page);
  await button(page.getByRole("dialog"), "Request again").click();

  const accepted = page.getByRole("region", { name: "Accepted risks" });
  await expect(accepted).toContainText("unfilled_placeholder", RUNNER);
  await expect(state(page)).toHaveText("Needs approval");
  await expectUsable(page);
  await button(page, "Cancel").click();
  await button(page.getByRole("dialog"), "Cancel intent").click();
  await expect(state(page)).toHaveText("Cancelled");
  await api.send("DELETE", `/collections/patches/records/${patch.id}`);
});

test("a blocker's answer files the intent again", async ({ page, api, visit }) => {
  const cluster = await healthyCluster(api);
  const worker = await api.first("machines", `cluster = '${cluster.id}' && role = 'worker'`);
  const request = { kind: "remove_node", cluster: cluster.id, machine: worker.id };
  const { id } = await api.create("intents", { ...request, params: { dead: true } });
  await visit(`/intents/${id}`);

  await expect(state(page)).toHaveText("Blocked", RUNNER);
  await expect(button(page, "Approve")).toBeHidden();
  await expectUsable(page);
  await page.getByRole("region", { name: "Blockers" }).getByRole("button").click();
  await button(page.getByRole("dialog"), "Request again").click();

  await expect(page).not.toHaveURL(new RegExp(id));
  expect((await api.first("intents", `id = '${id}'`)).state).toBe("cancelled");
  const again = await api.first("intents", `machine = '${worker.id}' && id != '${id}'`);
  expect(again.params).not.toMatchObject({ dead: true });
});

test("destroying takes both safeguards and the typed name", async ({ page, api, visit }) => {
  const { id, name } = await healthyCluster(api);
  await visit(`/clusters/${id}`);

  const dialog = await act(page, name, "Destroy");
  await expect(dialog.getByText("Not yet.")).toHaveCount(2);
  await button(dialog, "Close").click();

  await act(page, name, "Safeguards");
  await field(dialog, "Protected").uncheck();
  await field(dialog, "Require a second person's approval").check();
  await expectUsable(page);
  await button(dialog, "Save").click();
  await act(page, name, "Mark as deleting");
  await expect(page.locator(".tiles")).toContainText("Deleting");

  await act(page, name, "Destroy");
  await expect(button(dialog, "Destroy cluster")).toBeDisabled();
  await submit(dialog, "Destroy cluster", { [`Type ${name} to confirm`]: String(name) });
  await expect(page.getByText("someone else must approve")).toBeVisible(RUNNER);
  await expect(button(page, "Approve")).toBeHidden();
});

test("an intent says what it waits for, and is cancelled with it", async ({ page, api, visit }) => {
  const cluster = await healthyCluster(api);
  const request = { cluster: cluster.id, params: {} };
  const first = await api.create("intents", { ...request, kind: "reboot" });
  const next = await api.create("intents", { ...request, kind: "apply_config", after: [first.id] });
  const dialog = page.getByRole("dialog");
  await visit(`/intents?cluster=${cluster.id}&kind=apply_config&state=open`);

  await expect(rows(page)).toHaveText([new RegExp(`Waiting.*Waits for “Reboot.*${cluster.name}`)]);
  await rows(page).getByRole("link").click();
  await expect(state(page)).toHaveText("Waiting");
  await expect(page.getByText("talos-manager run")).toHaveCount(0);
  await expectUsable(page);

  await page.getByRole("region", { name: "Waits for" }).getByRole("link").click();
  await expect(page).toHaveURL(new RegExp(first.id));
  const follower = page.getByRole("region", { name: "Followed by" }).getByRole("link");
  await expect(follower).toHaveAttribute("href", `/intents/${next.id}`);
  await button(page, "Cancel").click();
  await expect(dialog).toContainText("What waits for it is cancelled too");
  await button(dialog, "Cancel intent").click();
  await expect(follower).toBeHidden();

  await page.goBack();
  await expect(state(page)).toHaveText("Cancelled");
});
