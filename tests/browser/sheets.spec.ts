import { readFileSync } from "node:fs";
import type { Locator, Page } from "@playwright/test";
import { expect, test } from "./support/fixtures";
import { button, count, field, row, rows } from "./support/ui";
import { expectUsable } from "./support/usable";

const annex = { name: "annex", cidr: "127.200.0.0/24" };

function choose(dialog: Locator, name: string, buffer: Buffer) {
  return dialog.locator("input[type=file]").setInputFiles({ name, mimeType: "text/csv", buffer });
}

async function exported(page: Page, format: "CSV" | "JSON"): Promise<Buffer> {
  const started = page.waitForEvent("download");
  await button(page, "Export").click();
  await page.getByRole("menuitem", { name: format }).click();
  const download = await started;
  expect(download.suggestedFilename()).toBe(`machines.${format.toLowerCase()}`);
  return readFileSync(await download.path());
}

test("a spreadsheet is refused by row, mended, previewed and imported once", async ({
  page,
  api,
  visit,
}) => {
  const network = await api.create("networks", annex);
  const other = await api.create("networks", { name: "depot", cidr: "127.201.0.0/24" });
  await api.create("machines", { network: network.id, address: "127.200.0.9", hostname: "known" });
  const sheet = (address: string) =>
    [
      "Inventory",
      "IP address;Host;Notes;Rack",
      "127.200.0.7;first;Zürich;R1",
      "",
      `${address};second;;R2`,
      "127.200.0.9;known;spare;R3",
    ].join("\r\n");
  const stored = () => api.list("machines", `network = '${network.id}'`);
  const dialog = page.getByRole("dialog");
  await visit(`/machines?network=${network.id}`);
  await button(page, "Import").click();

  await choose(dialog, "fleet.xlsx", Buffer.from("PK\x03\x04\x14\x00\x06\x00[Content_Types].xml"));
  await expect(dialog.getByRole("alert")).toContainText(/workbook.*as CSV/);
  await choose(dialog, "huge.csv", Buffer.alloc((20 << 20) + 1, "a"));
  await expect(dialog.getByRole("alert")).toContainText("over 20 MiB");

  await choose(dialog, "fleet.csv", Buffer.from(sheet("127.200.0.800"), "latin1"));
  await expect(dialog.getByRole("alert")).toContainText(/Row 5: .*127\.200\.0\.800/);
  await expect(button(dialog, "Import")).toBeDisabled();
  await expectUsable(page);

  await choose(dialog, "fleet.csv", Buffer.from(sheet("127.200.0.8"), "latin1"));
  await expect(count(dialog, "To add")).toHaveText("2");
  await field(dialog, "Network").selectOption(`network=${other.id}`);
  await expect(dialog.getByRole("alert")).toContainText("Row 3");
  await field(dialog, "Network").selectOption("");
  await expect(count(dialog, "To update")).toHaveText("1");
  await expect(rows(dialog)).toHaveText([/first.*Add.*annex/, /second.*Add/, /known.*Update/]);
  await expect(field(dialog, "Columns")).toContainText(/Rack\s+label rack/i);
  await expectUsable(page);
  expect(await stored()).toHaveLength(1);

  await button(dialog, "Import 3 machines").click();
  await expect(row(page, "first")).toContainText("Zürich");
  await expect(row(page, "known")).toContainText("spare");
  expect(await stored()).toHaveLength(3);

  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 375, height: 700 });
  await button(page, "Import").click();
  await choose(dialog, "fleet.txt", Buffer.from(`\ufeff${sheet("127.200.0.8")}`, "utf16le"));
  await expect(count(dialog, "Unchanged")).toHaveText("3");
  await expect(button(dialog, "Import")).toBeDisabled();
  await expectUsable(page);
});

test("an export follows the table's filters and order, and imports again unchanged", async ({
  page,
  api,
  visit,
}) => {
  const network = await api.create("networks", annex);
  for (const [index, hostname] of ["shelf-a", "shelf-b", "elsewhere"].entries()) {
    const address = `127.200.0.${index + 1}`;
    await api.create("machines", { network: network.id, address, hostname, notes: "=1+1" });
  }
  const dialog = page.getByRole("dialog");
  await visit(`/machines?network=${network.id}&q=shelf&sort=-hostname`);

  const csv = await exported(page, "CSV");
  const json = await exported(page, "JSON");
  expect(String(csv).trim().split("\n").slice(1)).toEqual([
    expect.stringMatching(/shelf-b.*'=1\+1/),
    expect.stringContaining("shelf-a"),
  ]);
  expect(JSON.parse(String(json))).toMatchObject([
    { hostname: "shelf-b", notes: "=1+1" },
    { hostname: "shelf-a" },
  ]);

  for (const file of [csv, json]) {
    await button(page, "Import").click();
    await choose(dialog, "machines", file);
    await expect(count(dialog, "Unchanged")).toHaveText("2");
    await expect(dialog).toContainText("nothing to import");
    await button(dialog, "Cancel").click();
  }

  await page.goto(`${api.url}/machines?sort=no_such_field`);
  await button(page, "Export").click();
  await page.getByRole("menuitem", { name: "CSV" }).click();
  await expect(field(page, "Notifications")).toContainText("no_such_field");
});
