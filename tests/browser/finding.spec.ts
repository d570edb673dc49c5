import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import type { Api } from "./support/api";
import { expect, test } from "./support/fixtures";
import { button, field, row, rows, submit } from "./support/ui";
import { expectUsable } from "./support/usable";

/** Adds a network, and a machine by hand at each host number. */
async function annex(api: Api, hosts: Record<number, object>) {
  const network = await api.create("networks", { name: "annex", cidr: "127.200.0.0/24" });
  for (const [host, fields] of Object.entries(hosts)) {
    await api.create("machines", { network: network.id, address: `127.200.0.${host}`, ...fields });
  }
  return network;
}

const names = (page: Page) => rows(page).locator("td:first-child strong");
const check = (page: Page, name: unknown) => field(page, `Select ${name}`);

test("Ctrl-K opens the machine at an exact address", async ({ page, api, visit }) => {
  const near = [20, 21, 22, 23, 24, 25, 26, 27].map((host) => [host, { hostname: `a-${host}` }]);
  await annex(api, { ...Object.fromEntries(near), 2: { hostname: "wanted" } });
  await visit("/");

  await page.keyboard.press("Control+k");
  await page.getByRole("combobox").fill("127.200.0.2");
  await expect(page.getByRole("option").first()).toContainText("wanted");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toContainText("wanted");
});

test("the table finds labels, notes and other spellings, and sorts addresses as such", async ({
  page,
  api,
  visit,
}) => {
  const network = await annex(api, {
    9: { labels: { serial: "CZ2041", mac: "B4-96-D8-05-D8-6B" } },
    10: { notes: "New fan in May" },
    100: {},
  });
  await visit(`/machines?network=${network.id}`);
  const at = (...hosts: number[]) => hosts.map((host) => `127.200.0.${host}`);

  await expect.soft(names(page)).toHaveText(at(9, 10, 100));
  for (const [text, host] of [
    ["cz2041", 9],
    ["new fan", 10],
    ["b496.d805.d86b", 9],
    ["127.200.0.10/24", 10],
    ["127.200.0.100:50000", 100],
  ] as const) {
    await field(page, "Search machines").fill(text);
    await expect(names(page), text).toHaveText(at(host));
  }
  await button(page, "Clear filters").click();
  await button(page, "Address").click();
  await button(page, "Address").click();
  await expect(names(page).first()).toHaveText(at(100));
});

test("a filter by software is linked, shown as a chip and exported", async ({ page, visit }) => {
  await visit("/machines");
  const dialog = page.getByRole("dialog");

  await button(page, "Filter by hardware and software").click();
  await expect(dialog.locator("#parts-extension option[value=amdgpu]")).toHaveText("1 machine");
  await expectUsable(page);
  await submit(dialog, "Apply", { Extension: "amdgpu", "NIC model": "e" });
  await expect(rows(page)).toHaveCount(1);
  await page.reload();
  await expect(rows(page)).toHaveCount(1);

  const started = page.waitForEvent("download");
  await button(page, "Export").click();
  await page.getByRole("menuitem", { name: "JSON" }).click();
  const exported = JSON.parse(readFileSync(await (await started).path(), "utf8"));
  expect(exported).toMatchObject([{ hostname: await names(page).innerText() }]);

  await button(page, "Remove Extension: amdgpu").click();
  await expect(rows(page).nth(1)).toBeVisible();
});

test("selected machines are labelled and deleted, and a refusal says which and why", async ({
  page,
  api,
  visit,
}) => {
  await annex(api, { 1: { hostname: "a-1" }, 2: { hostname: "a-2" }, 3: { hostname: "a-3" } });
  const first = await api.first("machines", "hostname = 'a-1'");
  const busy = await api.first("machines", "role = 'worker' && status = 'ready'");
  await api.create("intents", { kind: "reboot", cluster: busy.cluster, machine: busy.id });
  const dialog = page.getByRole("dialog");
  const selection = page.getByRole("region", { name: "Selection" });
  await visit("/machines");

  await check(page, "a-1").press("Space");
  await page.keyboard.press("Shift+ArrowDown");
  await expect(selection).toContainText("2 machines selected");
  await page.keyboard.press("l");
  // A colleague is quicker.
  await api.send("PATCH", `/collections/machines/records/${first.id}`, { labels: { team: "db" } });
  await submit(dialog, "Set label", { Name: "rack", Value: "<b>a1" });
  await expect(row(page, "a-1")).toContainText("rack=<b>a1, team=db");
  await expect(row(page, "a-2")).toContainText("rack=<b>a1");
  await expect(row(page, "a-3")).not.toContainText("rack");

  await check(page, "this page").check();
  await field(page, "Search machines").fill("a-3");
  await expect(selection, "another filter starts anew").toBeHidden();
  await button(page, "Clear filters").click();

  await check(page, busy.hostname).check();
  await check(page, "a-1").click();
  await check(page, "a-3").click({ modifiers: ["Shift"] });
  await expectUsable(page);
  await button(selection, "Delete").click();
  await expect(dialog).toContainText(`This includes 1 cluster member: ${busy.hostname}`);
  await button(dialog, "Delete 4 machines").click();
  await expect(dialog.getByRole("heading")).toHaveText("Deleted 3 of 4 machines");
  await expect(dialog.getByRole("alert")).toContainText(
    `${busy.hostname}: This machine has an open intent`,
  );
  await button(dialog, "Close").click();
  await expect(row(page, "a-2")).toBeHidden();
  await expect(selection).toContainText("1 machine selected");

  await selection.getByRole("button", { name: /^Select all/ }).click();
  const total = (await api.list("machines")).length;
  await expect(selection).toContainText(`${total} machines selected`);
});
