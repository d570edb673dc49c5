import type { Page } from "@playwright/test";
import type { Api } from "./support/api";
import { expect, test } from "./support/fixtures";
import { test as labTest } from "./support/lab";
import { act, button, openTab, row, rows, signIn, submit } from "./support/ui";
import { expectUsable } from "./support/usable";

const RUNNER = { timeout: 90_000 };

const attention = (page: Page) => page.getByRole("region", { name: "Needs attention" });
const causes = (page: Page) => attention(page).locator(".findings > li");
const goHome = (page: Page) => page.getByRole("link", { name: "Talos Manager" }).click();

function finish(api: Api, path: string) {
  return api.send("POST", `/talos/${path}?wait=true`);
}

labTest.use({ labFlags: "--nodes=3 --blank=1 --pace=50ms" });

labTest("a stopped cluster is ready nowhere, and is one row on Home", async ({ page, lab }) => {
  const { api } = lab;
  const cluster = await api.create("clusters", { name: "prod", talosconfig: lab.talosconfig });
  const network = await api.create("networks", { name: "rack", cidr: lab.networks[0] });
  await finish(api, `clusters/${cluster.id}/sync`);
  await finish(api, `networks/${network.id}/scan`);
  const member = await api.first("machines", "role = 'controlplane'");
  await goHome(page);
  await expect(attention(page)).toContainText("Nothing needs attention");

  await lab.program.stop();
  await finish(api, `networks/${network.id}/scan`);
  const ofCluster = causes(page).filter({ has: page.getByRole("link", { name: "prod" }) });
  await expect.soft(ofCluster).toHaveText([/3 members do not answer/]);
  await finish(api, `clusters/${cluster.id}/sync`);
  await expect(ofCluster).toHaveText([/cannot be reached/]);

  await openTab(page, "Clusters");
  await expect.soft(row(page, "prod")).toContainText(/3 machines3\sunreachable/);
  await page.goto(`${api.url}/machines?status=ready`);
  await expect.soft(page.getByText("No machines match")).toBeVisible();

  await page.setViewportSize({ width: 375, height: 700 });
  await page.goto(`${api.url}/machines/${member.id}`);
  const summary = page.locator(".machine-summary");
  await expect.soft(summary.locator(".status")).toHaveText(["Unreachable", "Not ready"]);
  const address = summary.getByText(String(member.address));
  await expect.soft(address).toBeInViewport({ ratio: 1 });
  expect.soft(await address.evaluate((text) => text.scrollWidth - text.clientWidth)).toBe(0);

  await page.goto(api.url);
  await button(ofCluster, "Show each").click();
  await expect(button(ofCluster, "Unassign")).toHaveCount(3);
  await expectUsable(page);
  await button(ofCluster, "Unassign").first().click();
  await expect(page.getByRole("dialog")).toContainText("Remove it as dead");
});

labTest(
  "a paused upgrade shows on Home and in the versions, and a destroyed cluster offers nothing",
  async ({ page, lab, scratch, start }) => {
    const { api } = lab;
    const cluster = await api.create("clusters", { name: "prod", talosconfig: lab.talosconfig });
    const update = (fields: object) =>
      api.send("PATCH", `/collections/clusters/records/${cluster.id}`, fields);
    for (const cidr of lab.networks) {
      await finish(api, `networks/${(await api.create("networks", { name: cidr, cidr })).id}/scan`);
    }
    await finish(api, `clusters/${cluster.id}/sync`);
    start(["run", "--follow", "--cluster", cluster.id, "--poll=100ms", "--secrets-dir", scratch], {
      TALOS_MANAGER_URL: api.url,
      TALOS_MANAGER_TOKEN: api.token,
      TALOSCONFIG: lab.talosconfigFile,
    });
    async function carryOut(kind: string, params: object, until: string) {
      const { id } = await api.create("intents", { kind, cluster: cluster.id, params });
      const read = () => api.send("GET", `/collections/intents/records/${id}`);
      await expect.poll(async () => (await read()).state, RUNNER).toBe("planned");
      await api.send("POST", `/talos/intents/${id}/approve`, { hash: (await read()).plan.hash });
      await expect.poll(async () => (await read()).state, RUNNER).toBe(until);
      return id;
    }

    const { talos } = await api.send("GET", `/talos/clusters/${cluster.id}/upgrades`);
    const { version } = talos.targets.find((target: { suggested: boolean }) => target.suggested);
    await goHome(page);
    const upgrade = await carryOut(
      "upgrade_talos",
      { version, pause_after_first_worker: true },
      "paused",
    );
    await expect
      .soft(attention(page).getByRole("link", { name: "Open intent" }))
      .toHaveAttribute("href", `/intents/${upgrade}`);
    await openTab(page, "Clusters");
    await expect
      .soft(row(page, "prod").locator("[data-label=Talos] .badge"))
      .toHaveText([`${version} · 2 nodes`, `${talos.running} · 1 node`]);

    await api.send("POST", `/talos/intents/${upgrade}/cancel`);
    await update({ protected: false, status: "deleting" });
    await carryOut("destroy_cluster", { confirm: "prod" }, "done");
    await update({ status: "" });
    await expect.soft(row(page, "prod")).not.toContainText(/v1\.\d+/);
    await page.getByRole("link", { name: "prod" }).click();
    await expect(button(page, "Actions for prod")).toBeVisible();
    await expect.soft(page.getByRole("button", { name: /^(Upgrade|Upkeep)$/ })).toHaveCount(0);
    await expect.soft(await act(page, "prod", "Delete")).toContainText("intents stay readable");

    await page.goto(`${api.url}/machines/${(await api.first("machines", "hostname = ''")).id}`);
    await button(page, "Assign").click();
    await expect(page.getByRole("dialog")).toContainText("There is no cluster");
  },
);

test("a finding's remedy is a button for those who may use it", async ({
  page,
  browser,
  demo,
  api,
  visit,
}) => {
  const cluster = await api.first("clusters", "status = 'degraded'");
  const worker = await api.first("machines", "status = 'not_ready'");
  const viewer = await api.first("users", "role = 'viewer'");
  await api.create("shares", { cluster: cluster.id, user: viewer.id, level: "viewer" });
  const cordoned = (on: Page) => on.locator(".findings > li", { hasText: "is cordoned" });

  const other = await browser.newPage();
  await other.goto(`${demo.url}/clusters/${cluster.id}`);
  await signIn(other, demo.users.viewer, demo.password);
  await expect(rows(other).filter({ hasText: String(worker.hostname) })).toContainText("Not ready");

  await visit(`/clusters/${cluster.id}`);
  await expect.soft(cordoned(page)).not.toContainText("kubectl");
  await expect(button(cordoned(page), "Uncordon")).toBeVisible();
  await expect(cordoned(other)).toBeVisible();
  await expect(cordoned(other).getByRole("button")).toHaveCount(0);
  await other.close();

  await button(cordoned(page), "Uncordon").click();
  await submit(page.getByRole("dialog"), "Request plan");
  await expect(page).toHaveURL(/\/intents\//);
  expect(await api.first("intents", "kind = 'uncordon'")).toMatchObject({ machine: worker.id });
});
