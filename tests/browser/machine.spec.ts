import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { expect, test } from "./support/fixtures";
import { act, button, field, submit } from "./support/ui";
import { expectUsable } from "./support/usable";

const controlPlane = "role = 'controlplane' && status = 'ready'";
const markup = "<img src=x onerror=alert(1)>";

function section(page: Page, name: string) {
  return page.getByRole("region", { name, exact: true });
}

function entry(page: Page, name: string) {
  return page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name });
}

test("a machine's sections have URLs, follow the scroll, and are accessible in both themes", async ({
  page,
  api,
  visit,
}) => {
  const machine = await api.first("machines", controlPlane);
  await visit(`/machines/${machine.id}/disks`);

  await expect(section(page, "Disks").getByText("Holds Talos")).toBeInViewport();
  await expect(
    page.getByRole("heading", { level: 1, name: String(machine.hostname) }),
  ).toBeInViewport();
  await expect(entry(page, "Disks")).toHaveAttribute("aria-current");

  await entry(page, "etcd").press("Enter");
  await expect(page).toHaveURL(/\/etcd$/);
  await expect(section(page, "etcd")).toBeFocused();
  await expect(section(page, "etcd").getByText("This machine")).toBeInViewport();
  await page.goBack();
  await expect(section(page, "Disks").getByText("Holds Talos")).toBeInViewport();

  await page.keyboard.press("End");
  await expect(page).toHaveURL(/\/history$/);
  await expect(section(page, "History").getByRole("listitem").first()).toBeInViewport();

  const age = section(page, "Hardware").locator("time");
  const before = await age.getAttribute("datetime");
  await button(page, "Refresh").click();
  await expect(age).not.toHaveAttribute("datetime", String(before));
  await expect(page).toHaveURL(/\/history$/);

  await button(page, "Fetch logs").click();
  await expect(section(page, "Log lines")).toBeVisible();
  await entry(page, "Overview").click();
  await expectUsable(page);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 375, height: 800 });
  await expectUsable(page);
});

test("logs are fetched on demand, filtered, copied and downloaded", async ({
  page,
  api,
  visit,
}) => {
  const machine = await api.first("machines", controlPlane);
  const asked: string[] = [];
  page.on("request", (request) => {
    if (request.url().includes("/logs?")) asked.push(new URL(request.url()).search);
  });
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await visit(`/machines/${machine.id}/logs`);

  await field(page, "Service").selectOption("kubelet");
  await button(page, "Fetch logs").click();
  await expect(section(page, "Logs").getByRole("status")).toContainText("of kubelet");
  await field(page, "Lines").selectOption("5000");
  await expect
    .poll(() => asked)
    .toEqual(["?service=kubelet&lines=200", "?service=kubelet&lines=5000"]);

  const lines = ["started", `${markup} (FAILED)`, "stopped"];
  const json = { service: "kubelet", fetched_at: new Date(), lines, truncated: true };
  await page.route("**/logs?*", (route) => route.fulfill({ json }));
  await button(page, "Fetch logs").click();
  await expect(page.getByText("The stream was cut off")).toBeVisible();
  await field(page, "Filter lines").fill("(failed");
  await expect(section(page, "Log lines")).toHaveText(`${markup} (FAILED)`);
  await expect(page.locator("mark")).toHaveText("(FAILED");
  await button(page, "Wrap").click();
  await expect(section(page, "Log lines")).toHaveCSS("white-space", "pre-wrap");

  await button(page, "Copy").click();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(`${lines[1]}\n`);
  const [file] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Download").click(),
  ]);
  expect(file.suggestedFilename()).toBe(`${machine.hostname}-kubelet.log`);
  expect(readFileSync(await file.path(), "utf8")).toBe(`${lines[1]}\n`);
});

test("what a node reports stays text, and a failed section keeps its data or is unknown", async ({
  page,
  api,
  visit,
}) => {
  const machine = await api.first("machines", controlPlane);
  const snapshot = await api.send("GET", `/talos/machines/${machine.id}/snapshot`);
  const failure = { error: "permission denied", failed_at: snapshot.taken_at };
  snapshot.sections.kubernetes.data.labels = { rack: markup };
  Object.assign(snapshot.sections.disks, failure);
  Object.assign(snapshot.sections.extensions, failure, { data: null });
  await page.route("**/api/talos/machines/*/snapshot", (route) =>
    route.fulfill({ json: snapshot }),
  );
  await page.route(`**/api/collections/machines/records/${machine.id}?*`, (route) =>
    route.fulfill({ json: { ...machine, hostname: markup } }),
  );
  await visit(`/machines/${machine.id}`);

  await expect(page.getByRole("heading", { level: 1 })).toHaveText(markup);
  await expect(section(page, "Kubernetes node")).toContainText(`rack=${markup}`);
  await expect(page.locator("main img")).toHaveCount(0);
  await expect(section(page, "Disks")).toContainText(
    /last good data.*permission denied.*Holds Talos/,
  );
  await expect(section(page, "Extensions")).toContainText(/Unknown.*permission denied$/);
  await expect(entry(page, "Disks")).toHaveAccessibleName(/could not be read/);
});

test("a machine that never answered has no snapshot, but can be labelled and deleted", async ({
  page,
  api,
  visit,
}) => {
  const network = await api.create("networks", { name: "annex", cidr: "127.200.0.0/24" });
  const machine = await api.create("machines", { network: network.id, address: "127.200.0.7" });
  const dialog = page.getByRole("dialog");
  await visit(`/machines/${machine.id}`);
  await expect(page.getByRole("heading", { name: "No snapshot yet" })).toBeVisible();

  await button(page, "Edit labels").click();
  await button(dialog, "Add label").click();
  await submit(dialog, "Save", { "Name 1": "rack", "Value 1": markup, "Name 2": "rack" });
  await expect(dialog.getByRole("alert")).toContainText("given twice");
  await submit(dialog, "Save", { "Name 2": "spare" });
  await expect(section(page, "Overview").getByRole("listitem")).toHaveText([
    `rack=${markup}`,
    "spare",
  ]);

  await button(page, "Fetch logs").click();
  await expect(section(page, "Logs").getByRole("alert")).toContainText("Could not read");

  await submit(await act(page, machine.address, "Delete"), "Delete machine");
  await expect(page).toHaveURL(/\/machines$/);
  await page.goto(`${page.url()}/${machine.id}`);
  await expect(page.getByRole("heading", { name: "Not available to you" })).toBeVisible();
});

test("a viewer of a network sees a member, but nothing read through its cluster", async ({
  page,
  api,
  demo,
  visit,
}) => {
  const machine = await api.first("machines", `${controlPlane} && network != ''`);
  const viewer = await api.signInAs(demo.users.viewer, demo.password);
  for (const { id } of await api.list("shares")) {
    await api.send("DELETE", `/collections/shares/records/${id}`);
  }
  await visit(`/machines/${machine.id}`, "viewer");
  await expect(page.getByRole("heading", { name: "Not available to you" })).toBeVisible();

  await api.create("shares", { network: machine.network, user: viewer.userId, level: "viewer" });
  await expect(
    page.getByRole("heading", { name: "Details need access to the cluster" }),
  ).toBeVisible();
  await expect(section(page, "Logs")).toContainText("not shared with you");
  await expect(page.getByRole("button", { name: /Refresh|Fetch logs|Edit/ })).toHaveCount(0);
});
