import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import path from "node:path";
import type { Page } from "@playwright/test";
import { expect, test } from "./support/fixtures";
import { startReceiver } from "./support/receiver";
import { email, password, serve, setUp } from "./support/server";
import { act, button, field, openTab, row, signIn, submit } from "./support/ui";
import { expectUsable } from "./support/usable";

/** Checks the page as it is, and dark on a phone. */
async function expectUsableAnywhere(page: Page) {
  await expectUsable(page);
  await page.emulateMedia({ colorScheme: "dark", reducedMotion: "reduce" });
  await page.setViewportSize({ width: 375, height: 740 });
  await expectUsable(page);
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize({ width: 1360, height: 860 });
}

test("sharing and revoking show at once in another browser, and in the activity", async ({
  page,
  browser,
  demo,
  api,
  visit,
}) => {
  const member = await api.signInAs(demo.users.member, demo.password);
  await api.create("teams", { name: "night shift", members: [member.userId] });
  const network = await api.create("networks", { name: "annex", cidr: "127.200.0.0/24" });
  const other = await (await browser.newContext()).newPage();
  await other.goto(`${demo.url}/networks`);
  await signIn(other, demo.users.member, demo.password);

  await visit("/networks");
  const dialog = await act(page, "annex", "Share");
  await field(dialog, "Person or team").selectOption({ label: "night shift" });
  await submit(dialog, "Share");
  const holders = dialog.getByRole("region", { name: "Who has access" });
  await expect(holders).toContainText("Team night shift (viewer)");

  const theirs = await act(other, "annex", "Who has access");
  await expect(theirs).toContainText("Team night shift (viewer)");
  await expect(theirs.getByRole("combobox")).toHaveCount(0);
  await button(theirs, "Close").click();
  await field(dialog, "Level of night shift").selectOption("editor");
  await expect(button(row(other, "annex"), "Scan now")).toBeVisible();
  await expectUsableAnywhere(page);

  await other.getByRole("link", { name: "annex" }).click();
  await expect(other.getByRole("heading", { level: 1 })).toHaveText("annex");
  await button(dialog, "Revoke the share of night shift").click();
  await expect(other.getByText("Not available to you")).toBeVisible();

  // With no answer from the server, only the cache could still show the network.
  await other.route("**/api/collections/networks/**", () => {});
  await openTab(other, "Networks");
  await expect(other.getByText("Loading…")).toBeVisible();
  await expect(other.getByText("annex")).toBeHidden();
  await other.context().close();

  await page.goto(`${demo.url}/activity?network=${network.id}`);
  await button(page, "Filter by kind").click();
  await page.getByRole("menuitem", { name: "Shares" }).click();
  await expect(page).toHaveURL(/kind=share/);
  const events = page.getByRole("list", { name: "Events" }).getByRole("listitem");
  await expect(events).toHaveCount(3);
  await events.nth(1).getByText("Before and after").click();
  await expect(events.nth(1).getByRole("row", { name: "level viewer editor" })).toBeVisible();
  await expectUsableAnywhere(page);
  await events.first().getByRole("link").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("annex");
});

test("a webhook is signed with the secret that was shown last", async ({
  page,
  start,
  scratch,
}) => {
  const { received, ...receiver } = await startReceiver((response) => response.end());
  const { url } = await setUp(start([...serve(scratch), "--allow-targets", "127.0.0.1"]));
  await page.goto(`${url.origin}/webhooks`);
  await signIn(page, email, password);

  await button(page, "Add webhook").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("A machine is new").check();
  await expectUsableAnywhere(page);
  const target = `${receiver.origin}/hook`;
  await submit(dialog, "Add webhook", { Name: "chat", URL: target });
  const first = await dialog.getByText(/^whsec_/).innerText();
  await expectUsableAnywhere(page);
  await button(dialog, "Done").click();

  await submit(await act(page, "chat", "Replace secret"), "Replace secret");
  const secret = await dialog.getByText(/^whsec_/).innerText();
  expect(secret).not.toBe(first);
  await button(dialog, "Done").click();
  await submit(await act(page, "chat", "Edit"), "Save", { Name: "pager" });
  await expect(row(page, "pager")).toContainText("machine.created");

  await button(row(page, "pager"), "Test").click();
  await expect(dialog).toContainText("Delivered");
  const { headers = {}, body } = received[0] ?? {};
  const signature = createHmac("sha256", Buffer.from(secret.replace("whsec_", ""), "base64"))
    .update(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`)
    .digest("base64");
  expect(headers["webhook-signature"]).toBe(`v1,${signature}`);
  await dialog.getByText("Payload").click();
  await expectUsableAnywhere(page);
  await button(dialog, "Close").click();
  await expectUsableAnywhere(page);

  await submit(await act(page, "pager", "Delete"), "Delete webhook");
  await expect(page.getByText("No webhooks yet")).toBeVisible();
  receiver.close();
});

test("a site is offered its command, and the run that it starts is shown", async ({
  page,
  start,
  scratch,
}) => {
  // The command is a process of its own, so it needs a lab's real sockets.
  const dir = path.join(scratch, "lab");
  const talosconfig = path.join(dir, "talosconfig");
  const lab = await start(["lab", "--dir", dir, "--nodes=1"]).until(() =>
    JSON.parse(readFileSync(path.join(dir, "lab.json"), "utf8")),
  );
  const allow = ["--allow-targets", lab.allow_targets];
  const { url, api } = await setUp(start([...serve(scratch), ...allow]));
  const site = "Ed's shed";
  const network = await api.create("networks", { name: "annex", cidr: lab.networks[0], site });
  await page.goto(`${url.origin}/networks`);
  await signIn(page, email, password);
  await button(row(page, "annex"), "Scan command").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText(String.raw`talos-manager scan --site 'Ed'\''s shed'`);

  const { run } = await api.send("POST", `/talos/networks/${network.id}/runs`);
  await api.send("POST", `/talos/runs/${run.id}/progress`, { done: 100, total: 254 });
  await expect(dialog).toContainText("100 of 254");
  await expectUsableAnywhere(page);
  await button(dialog, "Close").click();

  await openTab(page, "Clusters");
  await page.getByRole("button", { name: /^Add cluster/ }).click();
  await dialog.getByLabel("Choose a file").setInputFiles(talosconfig);
  await submit(dialog, "Add cluster", { Site: "depot" });
  await expect(dialog).toContainText("talos-manager sync --site depot --talosconfig");
  const expires = new Date(Date.now() + 3_600_000);
  const { token } = await api.send("POST", "/talos/tokens", { name: "depot", expires });
  start(["sync", "--site", "depot", "--talosconfig", talosconfig, ...allow], {
    TALOS_MANAGER_URL: url.origin,
    TALOS_MANAGER_TOKEN: token,
  });
  await expect(dialog).toContainText("Sync finished");
  await expectUsableAnywhere(page);
});
