import { expect, test } from "./support/fixtures";
import { button, field, openSection, openTab, row, rows } from "./support/ui";
import { expectUsable } from "./support/usable";

for (const [colorScheme, width] of [
  ["light", 1100],
  ["dark", 375],
] as const) {
  test(`pages are accessible and fit, ${colorScheme} at ${width} px`, async ({ page, visit }) => {
    const check = async (table: string) => {
      await expect(page.getByRole("table", { name: table })).toBeVisible();
      await expectUsable(page);
    };
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    await visit("/");
    await expect(page.getByRole("link", { name: /blank machines/ })).toBeVisible();
    await expectUsable(page);

    await button(page, "Search").click();
    await expect(page.getByRole("option").first()).toBeVisible();
    await expectUsable(page);
    await page.keyboard.press("Escape");

    await openTab(page, "Machines");
    await field(page, "Search machines").fill("127");
    await check("Machines");

    for (const [list, ...tables] of [
      ["Networks", "Addresses", "Machines", "Scans"],
      ["Clusters", "Members", "Machines", "Syncs"],
    ] as const) {
      await openTab(page, list);
      await check(list);
      await rows(page).getByRole("link").first().click();
      for (const table of tables) {
        if (table !== tables[0]) await openSection(page, table);
        await check(table);
      }
    }
    await openSection(page, "Intents");
    await expect(page.locator(".table, .empty")).toBeVisible();
    await expectUsable(page);
    await button(page, "Sync").click();
    await check("Results");
  });
}

test("menus and dialogs work by keyboard, and give the focus back", async ({
  page,
  api,
  visit,
}) => {
  await api.create("networks", { name: "annex", cidr: "127.200.0.0/24" });
  await visit("/networks");

  const menu = button(page, "Actions for annex");
  await menu.press("Enter");
  await expect(page.getByRole("menuitem").first()).toBeFocused();
  await page.keyboard.press("ArrowDown");
  await expect(page.getByRole("menuitem", { name: "Share" })).toBeFocused();
  await page.keyboard.press("ArrowDown");
  await expect(page.getByRole("menuitem", { name: "Edit" })).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(field(page, "Name")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(menu).toBeFocused();
  await expect(row(page, "annex")).toBeVisible();
});

test("a chosen theme overrides the system's, and is remembered", async ({ page, visit }) => {
  await visit("/");
  const body = page.locator("body");
  const light = await body.evaluate((element) => getComputedStyle(element).backgroundColor);

  await page.getByRole("button", { name: /^Theme/ }).click();
  await page.getByRole("menuitem", { name: "Dark" }).click();
  await expect(body).not.toHaveCSS("background-color", light);
  await page.reload();
  await expect(button(page, "Theme: dark")).toBeVisible();
  await expect(body).not.toHaveCSS("background-color", light);
});

test("ages tick, and give their exact time on hover and focus", async ({ page, visit }) => {
  await page.clock.install();
  await visit("/networks");
  const age = page.getByRole("table").locator("time").first();
  await expect(age).toHaveAttribute("title", /\d:\d\d:\d\d/);
  await age.focus();
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Tab");
  await expect(page.getByRole("tooltip")).toHaveText(/\d:\d\d:\d\d/);

  await page.clock.fastForward("03:00:30");
  await expect(age).toHaveText("3 hours ago");
});

test("a list that cannot be loaded says so, and can be tried again", async ({ page, visit }) => {
  let failing = true;
  // A realtime connection would refetch by itself, so it is left waiting.
  await page.route("**/api/realtime", () => {});
  await page.route("**/api/collections/machines/records?*", (route) =>
    failing ? route.abort() : route.continue(),
  );
  await visit("/machines");
  await expect(page.getByText("The server did not answer")).toBeVisible();

  failing = false;
  await button(page, "Try again").click();
  await expect(page.getByRole("table", { name: "Machines" })).toBeVisible();
});
