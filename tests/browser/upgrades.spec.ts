import type { Page } from "@playwright/test";
import type { ApiRecord } from "./support/api";
import { expect } from "./support/fixtures";
import { test as base } from "./support/lab";
import { act, button, field, rows, submit } from "./support/ui";
import { expectUsable } from "./support/usable";

const RUNNER = { timeout: 90_000 };

const state = (page: Page) => page.locator(".tiles").getByRole("status");
const rollout = (page: Page) => page.getByRole("region", { name: "Rollout" });
const inState = (page: Page, label: string) =>
  rows(rollout(page)).filter({ has: page.locator(".status", { hasText: label }) });

/** The lab's cluster, synced and followed by a runner, with its page open. The demo reboots too slowly. */
const test = base.extend<{ cluster: ApiRecord }>({
  cluster: async (
    { page, lab: { api, clusters, talosconfig, talosconfigFile }, scratch, start },
    provide,
  ) => {
    const cluster = await api.create("clusters", { name: clusters[0], talosconfig });
    await api.send("POST", `/talos/clusters/${cluster.id}/sync?wait=true`);
    start(["run", "--follow", "--cluster", cluster.id, "--poll=100ms", "--secrets-dir", scratch], {
      TALOS_MANAGER_URL: api.url,
      TALOS_MANAGER_TOKEN: api.token,
      TALOSCONFIG: talosconfigFile,
    });
    await page.goto(`${api.url}/clusters/${cluster.id}`);
    await provide(cluster);
  },
});

// One control plane and two workers.
test.use({ labFlags: "--nodes=3" });

async function upkeep(page: Page, action: string) {
  await button(page, "Upkeep").click();
  await page.getByRole("menuitem", { name: action }).click();
}

test("Talos is upgraded node by node, with a pause after the first worker", async ({
  page,
  lab: { api },
  cluster,
}) => {
  const { talos, order } = await api.send("GET", `/talos/clusters/${cluster.id}/upgrades`);
  const { version } = talos.targets.find((target: { suggested: boolean }) => target.suggested);
  const last = order.at(-1);
  const dialog = page.getByRole("dialog");

  await button(page, "Upgrade").click();
  await expect(dialog.getByRole("radio", { name: `${version} Suggested` })).toBeChecked();
  await expect(rows(dialog)).toContainText(
    order.map((turn: { hostname: string }) => turn.hostname),
  );
  await field(dialog, "Pause after the first worker").check();
  await field(dialog, `Skip the drain of ${last.hostname}`).check();
  await expectUsable(page);
  await button(dialog, "Request plan").click();

  await expect(state(page)).toHaveText("Needs approval", RUNNER);
  expect((await api.first("intents", "kind = 'upgrade_talos'")).params).toEqual({
    version,
    pause_after_first_worker: true,
    no_drain: [last.machine],
  });
  await expect(inState(page, "Not started")).toHaveCount(order.length);
  await button(page, "Approve").click();

  await expect(state(page)).toHaveText("Paused", RUNNER);
  await expect(inState(page, "Done")).toHaveCount(2);
  await expectUsable(page);
  await button(page, "Continue").click();

  await expect(state(page)).toHaveText("Done", RUNNER);
  await expect(inState(page, "Done")).toHaveCount(order.length);
  await expect(page.getByText(`raise the Talos version there to ${version}`)).toBeVisible();
  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 375, height: 700 });
  await expectUsable(page);

  await rollout(page).getByRole("link", { name: last.hostname }).click();
  await expect(page.locator(".machine-summary")).toContainText(`Talos ${version}`);
});

test("safeguards are checked on saving, and then hold back upgrades and reboots", async ({
  page,
  lab: { api },
  cluster,
}) => {
  const worker = await api.first("machines", `cluster = '${cluster.id}' && role = 'worker'`);
  const dialog = page.getByRole("dialog");

  await upkeep(page, "Upgrade safeguards");
  await button(dialog, "Add gate").click();
  await submit(dialog, "Save", {
    "Highest Kubernetes version": "1.30",
    Name: "a full rack",
    "API version": "v1",
    Resource: "nodes",
    Expression: "size(items) >",
  });
  await expect(dialog.getByRole("alert")).toContainText("a full rack");
  await expectUsable(page);
  await submit(dialog, "Save", { Expression: "size(items) > 40" });
  await expect(dialog).toBeHidden();

  await button(page, "Upgrade").click();
  await field(dialog, "Kubernetes").check();
  const target = dialog.getByRole("group", { name: "Target version" }).getByRole("radio").first();
  await expect(target).toBeDisabled();
  await expect(target).toHaveAccessibleDescription(/ceiling/);
  await submit(dialog, "Request plan", { Version: "latest" });
  await expect(dialog.getByRole("alert")).toContainText("must be a release");
  await button(dialog, "Cancel").click();

  await page.goto(`${api.url}/machines/${worker.id}`);
  await act(page, worker.hostname, "Reboot");
  await dialog.getByText("More options").click();
  await submit(dialog, "Request plan", { "Gate timeout": "1s" });
  await button(page, "Approve").click(RUNNER);
  await expect(state(page)).toHaveText("Paused", RUNNER);
  await expect(rollout(page)).toContainText("a full rack");
  await button(page, `Repair ${worker.hostname}`).click();
  await expect(page.getByRole("menuitem")).toHaveText(["Reboot", "Roll back Talos", "Uncordon"]);
});

test.describe("with reboots that leave time to press a button", () => {
  test.use({ labFlags: "--nodes=3 --pace=1s" });

  test("a rolling reboot is paused between nodes, and cancelled", async ({ page, cluster }) => {
    const dialog = page.getByRole("dialog");

    await upkeep(page, "Rolling reboot");
    await button(dialog, "Request plan").click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(`Reboot ${cluster.name}`);
    await button(page, "Approve").click(RUNNER);
    await button(page, "Pause").click(RUNNER);
    await expect(state(page)).toHaveText("Paused", RUNNER);
    await expect(rows(rollout(page)).last()).toContainText("Not started");
    await expect(inState(page, "Partly done")).toHaveCount(0);

    await button(page, "Cancel").click();
    await button(dialog, "Cancel intent").click();
    await expect(state(page)).toHaveText("Cancelled");
  });
});

test("Kubernetes is upgraded, and its page reminds of other tools", async ({ page, cluster }) => {
  const dialog = page.getByRole("dialog");
  await button(page, "Upgrade").click();
  await field(dialog, `Skip the drain of ${cluster.name}-worker-1`).check();
  await field(dialog, "Kubernetes").check();
  await expectUsable(page);
  // The server would refuse the request, had the Talos form left its no_drain behind.
  await button(dialog, "Request plan").click();
  await button(page, "Approve").click(RUNNER);

  await expect(state(page)).toHaveText("Done", RUNNER);
  await expect(inState(page, "Done")).toHaveCount(3);
  await expect(rows(rollout(page)).first()).toContainText(/API server.*scheduler.*kubelet/);
  await expect(page.getByText("Terraform or talhelper")).toHaveCount(1);
  await expect(page.getByText("raise the Kubernetes version there")).toBeVisible();
});
