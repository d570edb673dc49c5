import type { Page } from "@playwright/test";
import type { ApiRecord } from "./support/api";
import { expect } from "./support/fixtures";
import { test as base } from "./support/lab";
import type { Program } from "./support/program";
import { button, rows } from "./support/ui";
import { expectUsable } from "./support/usable";

const RUNNER = { timeout: 90_000 };

const state = (page: Page) => page.locator(".tiles").getByRole("status");
const waiting = (page: Page) => page.getByRole("region", { name: "Waiting for a runner" });

interface Fixtures {
  /** The lab's cluster, synced. */
  cluster: ApiRecord;
  /** Requests an intent for it, and opens the intent's page. */
  open: (kind: string, fields?: object) => Promise<ApiRecord>;
  follow: () => Program;
}

const test = base.extend<Fixtures>({
  cluster: async ({ lab: { api, clusters, talosconfig } }, provide) => {
    const cluster = await api.create("clusters", { name: clusters[0], talosconfig });
    await api.send("POST", `/talos/clusters/${cluster.id}/sync?wait=true`);
    await provide(cluster);
  },
  open: async ({ page, lab: { api }, cluster }, provide) => {
    await provide(async (kind, fields) => {
      const intent = await api.create("intents", { kind, cluster: cluster.id, ...fields });
      await page.goto(`${api.url}/intents/${intent.id}`);
      return intent;
    });
  },
  follow: async ({ lab: { api, talosconfigFile }, cluster, scratch, start }, provide) => {
    const flags = ["--name=night-shift", "--poll=100ms", "--secrets-dir", scratch];
    await provide(() =>
      start(["run", "--follow", "--cluster", cluster.id, ...flags], {
        TALOS_MANAGER_URL: api.url,
        TALOS_MANAGER_TOKEN: api.token,
        TALOSCONFIG: talosconfigFile,
      }),
    );
  },
});

test.describe("with reboots that take a while", () => {
  test.use({ labFlags: "--nodes=3 --pace=1s" });

  test("an intent tells when it has no runner, when that has gone, and what holds its cluster", async ({
    page,
    lab: { api },
    cluster,
    open,
    follow,
  }) => {
    test.slow();
    const reboot = await open("reboot");
    await expect.soft(waiting(page)).toContainText("No runner serves this cluster");

    const runner = follow();
    await button(page, "Approve").click(RUNNER);
    await expect(page.getByRole("img", { name: "Running" }).first()).toBeVisible(RUNNER);
    await runner.whileFrozen(async () => {
      await expect(state(page)).toHaveText("No runner", { timeout: 40_000 });
      await expect(waiting(page)).toContainText("“night-shift” has stopped");
      await expect(waiting(page)).toContainText(`talos-manager run ${reboot.id}`);
      await expect(page.getByRole("img", { name: "Running" })).toHaveCount(0);
      await button(page, "Pause").click();
      await expect(page.getByText("Once a runner continues it, it will be paused")).toBeVisible();
      await expectUsable(page);
    });
    await expect(state(page)).toHaveText("Paused", RUNNER);

    await open("etcd_snapshot");
    await button(page, "Approve").click(RUNNER);
    await expect(state(page)).toHaveText("Approved");
    await page.getByRole("link", { name: "Open that intent" }).click();
    await expect(page).toHaveURL(new RegExp(reboot.id));
    await page.goto(`${api.url}/intents`);
    await expect(rows(page).first()).toContainText("“reboot” (paused) holds the cluster");

    await page.goto(`${api.url}/clusters/${cluster.id}`);
    const runners = page.getByRole("region", { name: "Runners" });
    await expect(rows(runners)).toHaveText([/night-shift.*Serving/]);
    await runner.stop();
    await expect(rows(runners)).toHaveText([/night-shift.*Stopped/]);
    await expectUsable(page);
  });
});

test.describe("with a cluster that is quick", () => {
  test.use({ labFlags: "--nodes=3" });

  test("a node that was rolled back is not done, and Continue upgrades it again", async ({
    page,
    lab: { api },
    cluster,
    open,
    follow,
  }) => {
    const { talos, order } = await api.send("GET", `/talos/clusters/${cluster.id}/upgrades`);
    const { version } = talos.targets.find((target: { suggested: boolean }) => target.suggested);
    const [, canary, last] = order;
    follow();

    await open("apply_config");
    await expect.soft(page.getByText("it needed no approval")).toBeVisible({ timeout: 20_000 });

    const params = { version, pause_after_first_worker: true, no_drain: [last.machine] };
    const upgrade = await open("upgrade_talos", { params });
    await expect.soft(page.getByRole("region", { name: "Request" })).toContainText(last.hostname);
    await button(page, "Approve").click(RUNNER);
    await expect(state(page)).toHaveText("Paused", RUNNER);

    await open("rollback", { machine: canary.machine });
    await button(page, "Approve").click(RUNNER);
    await expect(state(page)).toHaveText("Done", RUNNER);

    await page.goto(`${api.url}/intents/${upgrade.id}`);
    const node = rows(page.getByRole("region", { name: "Rollout" })).filter({
      hasText: canary.hostname,
    });
    await expect(node).toContainText("Rolled back");
    await expect(node).not.toContainText(version);
    await expect(page.getByText(`Rolled back since: ${canary.hostname}`)).toBeVisible();
    await button(page, "Continue").click();
    await expect(node.locator(".status")).toHaveText("Done", RUNNER);
  });
});

test.describe("with a blank machine", () => {
  test.use({ labFlags: "--nodes=1 --blank=1" });

  test("the command shown for creating a cluster works, and so does the next", async ({
    page,
    lab: { api, networks },
    scratch,
    start,
  }) => {
    for (const cidr of networks) {
      const network = await api.create("networks", { name: cidr, cidr });
      await api.send("POST", `/talos/networks/${network.id}/scan?wait=true`);
    }
    const blank = await api.first("machines", "lifecycle = 'maintenance'");
    const cluster = await api.create("clusters", { name: "fresh" });
    const request = (kind: string, params = {}) =>
      api.create("intents", { kind, cluster: cluster.id, params });
    const create = () =>
      request("create_cluster", {
        machines: [{ machine: blank.id, role: "controlplane", install_disk: "/dev/sda" }],
      });
    const runAsShown = async ({ id }: ApiRecord) => {
      await page.goto(`${api.url}/intents/${id}`);
      const shown = await page.getByText(`talos-manager run ${id}`).innerText();
      const args = shown.replace("~", scratch).split(" ").slice(1);
      const program = start([...args, "--yes", "--poll=100ms"], {
        HOME: scratch,
        TALOSCONFIG: "",
        TALOS_MANAGER_TOKEN: api.token,
      });
      await expect.poll(() => program.output, { timeout: 45_000 }).toContain("The intent is done.");
    };

    await api.send("POST", `/talos/intents/${(await create()).id}/cancel`);
    const snapshot = await request("etcd_snapshot");
    await page.goto(`${api.url}/intents/${snapshot.id}`);
    await expect.soft(page.getByText("its creation was cancelled")).toBeVisible();
    await page.goto(`${api.url}/clusters/${cluster.id}`);
    await expect(page.getByRole("list", { name: "Open intents" })).toBeVisible();
    await expect(page.getByRole("region", { name: "Runners" })).toBeHidden();

    await runAsShown(await create());
    await runAsShown(snapshot);
  });
});
