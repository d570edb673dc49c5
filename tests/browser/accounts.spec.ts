import type { Page } from "@playwright/test";
import type { Api } from "./support/api";
import { expect, test } from "./support/fixtures";
import { Mailbox } from "./support/mail";
import { email, password, serve, setUp } from "./support/server";
import { act, button, field, openSection, row, rows, signIn, submit } from "./support/ui";
import { expectUsable } from "./support/usable";

function addPerson(api: Api, name: string, role: string) {
  const address = `${name.toLowerCase()}@example.com`;
  return api.create("users", { name, role, email: address, password, passwordConfirm: password });
}

function change(api: Api, collection: string, id: string, fields: object) {
  return api.send("PATCH", `/collections/${collection}/records/${id}`, fields);
}

function openDashboard(page: Page, api: Api) {
  const data = { identity: email, password };
  return page.request.post(`${api.url}/api/collections/_superusers/auth-with-password`, { data });
}

/** Calls the API as the dashboard account that setup made. */
async function asSuperuser(page: Page, api: Api, method: string, path: string, data: object) {
  const headers = { Authorization: (await (await openDashboard(page, api)).json()).token };
  await expect(
    await page.request.fetch(`${api.url}/api${path}`, { method, headers, data }),
  ).toBeOK();
}

async function signOut(page: Page) {
  await page.getByRole("button", { name: /^Account/ }).click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await expect(button(page, "Sign in")).toBeVisible();
}

test("Users locks the first administrator out, and warns of the rest", async ({
  page,
  scratch,
  start,
}) => {
  const { api } = await setUp(start(serve(scratch)));
  await addPerson(api, "Ada", "admin");
  await addPerson(api, "Bob", "member");
  const operator = { email: "operator@example.com", password, passwordConfirm: password };
  await asSuperuser(page, api, "POST", "/collections/_superusers/records", operator);
  const query = "UPDATE users SET email = 'Ada@example.com' WHERE name = 'Bob'";
  await asSuperuser(page, api, "POST", "/sql", { query });
  await page.goto(`${api.url}/users`);
  await signIn(page, "ada@example.com", password);

  await test.step("the dashboard account follows", async () => {
    const dialog = await act(page, email, "Disable");
    await expect.soft(dialog).toContainText("dashboard account that follows this user is closed");
    await submit(dialog, "Disable user");
    await expect(row(page, email)).toContainText("Disabled");
    expect.soft((await openDashboard(page, api)).status()).toBe(403);
    const accounts = page.getByRole("region", { name: "Dashboard accounts" }).getByRole("listitem");
    await expect.soft(accounts).toHaveText([/^operator@.*Follows no user$/, /^root@.*Closed$/]);
    await expectUsable(page);
  });

  await test.step("an email is flagged and corrected", async () => {
    await expect(row(page, "Bob")).toContainText("Same email as another");
    const dialog = await act(page, "Bob", "Change email");
    await submit(dialog, "Change email", { Email: "ROOT@example.com" });
    await expect(field(dialog, "Email")).toHaveAccessibleDescription(/^Another account has this/);
    await submit(dialog, "Change email", { Email: "Bob@Example.com" });
    await expect(page.getByText("Same email as another")).toHaveCount(0);
    await api.signInAs("bob@example.com", password);
  });
});

test("user forms undo nothing, and say what is wrong", async ({ page, scratch, start }) => {
  const { api } = await setUp(start(serve(scratch)));
  const ada = await addPerson(api, "Ada", "admin");
  await page.goto(`${api.url}/users`);
  await signIn(page, email, password);

  const dialog = await act(page, "Ada", "Edit name and role");
  await change(api, "users", ada.id, { role: "viewer" });
  await submit(dialog, "Save", { Name: "Ada L." });
  await expect.soft(row(page, "Ada L.")).toContainText("Viewer");

  await button(page, "Add person").click();
  const long = "x".repeat(80);
  const person = { Email: "bob@example.com", Password: long, "Repeat the password": long };
  await submit(dialog, "Add person", person);
  await expect(field(dialog, "Password")).toHaveAccessibleDescription(/at most 71 characters/);
});

test("an account page is current, and signing out ends its session", async ({
  page,
  scratch,
  start,
}) => {
  const { api } = await setUp(start(serve(scratch)));
  const { token } = await api.send("POST", "/talos/tokens", { name: "ci", expires: "2999-01-01" });
  const use = (Authorization: string) =>
    page.request.get(`${api.url}/api/talos/me`, { headers: { Authorization } });
  await page.goto(`${api.url}/account`);
  // The page reads everything once more when its realtime connection opens.
  let reads = 0;
  page.on("response", (response) => {
    if (response.url().includes("/api_tokens/records")) reads++;
  });
  await signIn(page, email, password);
  await expect.poll(() => reads).toBeGreaterThan(1);
  await expect(rows(page)).toContainText("Never");
  await use(token);
  await expect.soft(rows(page)).not.toContainText("Never");

  const stored = await page.evaluate(() => localStorage.getItem("talos-manager-auth"));
  await signOut(page);
  await expect(page.getByText(/session/)).toBeHidden();
  expect((await use(JSON.parse(stored ?? "").token)).status()).toBe(401);
  await expect(await use(token)).toBeOK();
  await expect(await use(api.token)).toBeOK();

  await signIn(page, email, password);
  await button(page, "Change email").click();
  await submit(page.getByRole("dialog"), "Change email", { Email: "boss@example.com" });
  await expect(page.getByText("Sign in as boss@example.com.")).toBeVisible();
  await signIn(page, "Boss@Example.com", password);
  await page.route("**/sign-out", (route) => route.abort());
  await signOut(page);
  await expect(page.getByText("the server could not be told")).toBeVisible();
});

test("a second factor is turned on, asked for, and turned off", async ({
  page,
  scratch,
  start,
}) => {
  const { api } = await setUp(start(serve(scratch)));
  await addPerson(api, "Ada", "member");
  await page.goto(`${api.url}/account`);
  await signIn(page, "ada@example.com", password);
  await expect(page.getByText("This server cannot send mail")).toBeVisible();
  await expect(button(page, "Turn on")).toBeHidden();

  const mailbox = new Mailbox();
  await asSuperuser(page, api, "PATCH", "/settings", { smtp: await mailbox.start() });
  const enterCode = async (action: string) => {
    await field(page, "Code").fill("1234");
    const form = page.locator("form");
    await submit(form, action);
    await expect(field(page, "Code")).toHaveAccessibleDescription(/wrong, or has expired/);
    await expectUsable(page);
    await submit(form, action, { Code: mailbox.codes.pop() ?? "" });
  };
  await page.reload();
  await button(page, "Turn on").click();
  await enterCode("Turn on");
  await expect(button(page, "Turn off")).toBeVisible();

  const credentials = { Email: "ada@example.com", Password: password };
  await signOut(page);
  await submit(page, "Sign in", credentials);
  await enterCode("Sign in");
  await signOut(page);

  mailbox.stop();
  await submit(page, "Sign in", credentials);
  await expect(page.getByRole("alert")).toContainText("The code could not be mailed.");
  await page.goto(`${api.url}/users`);
  await signIn(page, email, password);
  await submit(await act(page, "Ada", "Turn off second factor"), "Turn off");
  await expect(row(page, "Ada")).not.toContainText("Second factor");
  await api.signInAs("ada@example.com", password);
});

test("sharing tells the truth of roles, teams and people", async ({ page, scratch, start }) => {
  const { api } = await setUp(start(serve(scratch)));
  const ada = await addPerson(api, "Ada", "viewer");
  const bob = await addPerson(api, "Bob", "member");
  await api.create("teams", { name: "ops" });
  const asBob = await api.signInAs("bob@example.com", password);
  await asBob.create("teams", { name: "ops", members: [ada.id] });
  const cluster = await api.create("clusters", { name: "prod" });
  await page.goto(`${api.url}/clusters`);
  await signIn(page, email, password);

  const dialog = await act(page, "prod", "Share");
  await expect
    .soft(dialog.getByRole("option", { name: /^ops/ }))
    .toHaveText([`ops (owned by ${email}, 0 members)`, "ops (owned by Bob, 1 member)"]);
  await field(dialog, "Person or team").selectOption(ada.id);
  await field(dialog, "Level").selectOption("editor");
  await expect.soft(dialog).toContainText(/Ada can .*erase its talosconfig/);
  await submit(dialog, "Share");

  const holders = dialog.getByRole("region", { name: "Who has access" });
  await expect(holders).toContainText("Ada");
  await change(api, "clusters", cluster.id, { operators: [bob.id] });
  await expect.soft(holders).toContainText("Operator of the cluster");
  await change(api, "users", ada.id, { disabled: true });
  await expect.soft(holders).toContainText("Disabled");

  await api.send("POST", `/talos/users/${bob.id}/transfer`, { to: api.userId });
  await api.send("DELETE", `/collections/users/records/${bob.id}`);
  await page.goto(`${api.url}/activity?person=${bob.id}`);
  await expect.soft(page.getByRole("search")).toContainText("Bob (removed)");
  const events = page.getByRole("list", { name: "Events" }).getByRole("listitem");
  await expect(events).toHaveText([/ops created.*Bob/]);
});

test("the viewer role is offered edits, but nothing that it could not create", async ({
  page,
  demo,
  api,
  visit,
}) => {
  const viewer = await api.signInAs(demo.users.viewer, demo.password);
  const member = await viewer.first("machines", "cluster != '' && status = 'ready'");
  const blank = await viewer.first("machines", "lifecycle = 'maintenance'");
  const cluster = await change(api, "clusters", String(member.cluster), { owner: viewer.userId });
  await change(api, "networks", String(blank.network), { owner: viewer.userId });
  await api.create("patches", {
    cluster: cluster.id,
    name: "x",
    body: "machine: {sysctls: {a: b}}",
  });
  const creating =
    /^(Share|Add |Apply config|Destroy|Upgrade$|Assign|Unassign|Reboot|Roll|Uncordon)/;

  async function expectEditsOnly(edit: string) {
    await page
      .getByRole("button", { name: /^Actions for/ })
      .first()
      .click();
    await expect(page.getByRole("menuitem", { name: edit, exact: true })).toBeVisible();
    await expect.soft(page.getByRole("menuitem", { name: creating })).toHaveText([]);
    await page.keyboard.press("Escape");
    await expect.soft(page.getByRole("button", { name: creating })).toHaveText([]);
  }

  await visit(`/machines/${blank.id}`, "viewer");
  await expectEditsOnly("Edit notes");
  await page.goto(`${demo.url}/machines/${member.id}`);
  await expectEditsOnly("Release");
  await page.goto(`${demo.url}/clusters/${cluster.id}`);
  await openSection(page, "Patches");
  await expect(rows(page)).toHaveCount(1);
  await expectEditsOnly("Clear talosconfig");

  const dialog = await act(page, cluster.name, "Who has access");
  await expect(dialog).toContainText("Your viewer role creates nothing");
  await expect(field(dialog, "Person or team")).toBeHidden();
});
