import { expect, test } from "./support/fixtures";
import { button, expectActions, openTab, row, submit } from "./support/ui";

test("sign-in refuses a wrong password, keeps the link, and ends with sign-out", async ({
  page,
  demo,
}) => {
  await page.goto(`${demo.url}/clusters`);
  await submit(page, "Sign in", { Email: demo.users.admin, Password: "not the password" });
  await expect(page.getByRole("alert")).toHaveText("The email or the password is wrong.");
  await submit(page, "Sign in", { Password: demo.password });
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Clusters");

  await page.getByRole("button", { name: /^Account/ }).click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await expect(button(page, "Sign in")).toBeVisible();
  await page.reload();
  await expect(button(page, "Sign in")).toBeVisible();
});

test("a viewer is offered nothing that changes anything", async ({ page, demo, api, visit }) => {
  const viewer = await api.signInAs(demo.users.viewer, demo.password);
  const machine = await viewer.first("machines", "cluster != ''");
  await visit("/networks", "viewer");

  await expectActions(page, (await viewer.first("networks", "")).name, [
    "Last scan report",
    "Who has access",
  ]);
  await expect(page.getByRole("button", { name: /^(Add|Scan)/ })).toHaveCount(0);
  await openTab(page, "Machines");
  await expectActions(page, machine.hostname, ["Copy address"]);
  await expect(button(page, "Add machine")).toBeHidden();
  await expect(button(page, "Import")).toBeHidden();
  await expect(button(page, "Export")).toBeVisible();
  await openTab(page, "Clusters");
  await expectActions(page, (await viewer.first("clusters", "")).name, [
    "Last sync report",
    "Who has access",
  ]);
  await expect(page.getByRole("button", { name: /^(Add|Sync)/ })).toHaveCount(0);
});

test("a share appears and disappears without a reload", async ({ page, demo, api, visit }) => {
  const member = await api.signInAs(demo.users.member, demo.password);
  const network = await api.create("networks", { name: "annex", cidr: "127.200.0.0/24" });
  await visit("/networks", "member");
  await expect(page.getByRole("table")).toBeVisible();
  await expect(row(page, "annex")).toBeHidden();

  const grant = { network: network.id, user: member.userId, level: "editor" };
  const share = await api.create("shares", grant);
  await expectActions(page, "annex", ["Last scan report", "Who has access", "Edit"]);

  await api.send("DELETE", `/collections/shares/records/${share.id}`);
  await expect(row(page, "annex")).toBeHidden();
});

test("a revoked session leads to sign-in, not to empty lists", async ({
  page,
  demo,
  api,
  visit,
}) => {
  const viewer = await api.signInAs(demo.users.viewer, demo.password);
  await visit("/networks", "viewer");

  await api.send("DELETE", `/collections/users/records/${viewer.userId}`);
  await page.reload();
  await expect(button(page, "Sign in")).toBeVisible();
});
