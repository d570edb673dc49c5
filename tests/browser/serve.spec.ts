import { readFileSync } from "node:fs";
import { expect, test } from "./support/fixtures";
import { email, password, serve, setUp, setupLink } from "./support/server";
import { button, openTab, row, signIn, submit } from "./support/ui";

test("the first start's link creates the administrator, once", async ({ page, scratch, start }) => {
  const link = await setupLink(start(serve(scratch)));

  await page.goto(link.origin);
  await expect(page.getByText("Open the one-time link")).toBeVisible();

  await page.goto(link.href);
  const create = (values: Record<string, string>) => submit(page, "Create administrator", values);
  await create({ Email: email, Password: password, "Repeat the password": "another" });
  await expect(page.getByRole("alert")).toHaveText("The two passwords differ.");
  await create({ "Repeat the password": password });

  await expect(page.getByRole("heading", { name: "Start with a network" })).toBeVisible();
  await expect(page).toHaveURL(`${link.origin}/`);
  await expect(button(page, "Add network")).toBeVisible();
  await openTab(page, "Networks");
  await expect(page.getByRole("heading", { name: "No networks yet" })).toBeVisible();
  await openTab(page, "Machines");
  await expect(page.getByRole("heading", { name: "No machines yet" })).toBeVisible();
  await openTab(page, "Clusters");
  await expect(page.getByRole("heading", { name: "No clusters yet" })).toBeVisible();

  await page.evaluate(() => localStorage.clear());
  await page.goto(link.href);
  await signIn(page, email, password);
});

test("an open page outlives a restart, and says that the key is wrong", async ({
  page,
  demo,
  scratch,
  start,
}) => {
  const server = start(serve(scratch), { TALOS_MANAGER_KEY: "a1".repeat(32) });
  const { url, api } = await setUp(server);
  // With a site, the server stores the talosconfig and dials nothing.
  const talosconfig = readFileSync(demo.spare.talosconfig, "utf8");
  await api.create("clusters", { name: "far", site: "harbour", talosconfig });

  const keyError = page.getByRole("region", { name: "Key error" });
  const interrupted = page.getByRole("region", { name: "Connection" });
  await page.goto(`${url.origin}/clusters`);
  await signIn(page, email, password);
  await expect(row(page, "far")).toBeVisible();
  await expect(keyError).toBeHidden();

  await server.stop();
  await expect(interrupted).toBeVisible();

  start(serve(scratch, url.host), { TALOS_MANAGER_KEY: "b2".repeat(32) });
  await expect(keyError).toBeVisible();
  await expect(interrupted).toBeHidden();
  await expect(row(page, "far")).toBeVisible();
});
