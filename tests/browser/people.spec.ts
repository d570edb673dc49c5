import type { Page } from "@playwright/test";
import { expect, test } from "./support/fixtures";
import { Provider } from "./support/provider";
import { email, password, serve, setUp } from "./support/server";
import { act, button, expectActions, field, row, rows, signIn, submit } from "./support/ui";
import { expectUsable } from "./support/usable";

const ada = { name: "Ada", email: "ada@example.com", password, passwordConfirm: password };

/** Checks the page as it stands, wide and light, and then on a phone and dark. */
async function expectUsableEverywhere(page: Page) {
  await expectUsable(page);
  await page.setViewportSize({ width: 375, height: 740 });
  await page.emulateMedia({ colorScheme: "dark" });
  await expectUsable(page);
  await page.setViewportSize({ width: 1360, height: 860 });
  await page.emulateMedia({ colorScheme: "light" });
}

async function chooseFromUserMenu(page: Page, name: string) {
  await page.getByRole("button", { name: /^Account/ }).click();
  await page.getByRole("menuitem", { name }).click();
}

/** Creates a token on the open page, and returns its text. */
async function createToken(page: Page, name: string): Promise<string> {
  await button(page, "Create token").click();
  const dialog = page.getByRole("dialog");
  await submit(dialog, "Create token", { Name: name });
  const token = await dialog.getByText(/^tm_/).innerText();
  await expectUsableEverywhere(page);
  await button(dialog, "Done").click();
  return token;
}

function askWhoAmI(url: URL, token: string): Promise<Response> {
  return fetch(`${url.origin}/api/talos/me`, { headers: { Authorization: token } });
}

test("a member manages their own teams, and only sees others", async ({ page, scratch, start }) => {
  const { url, api } = await setUp(start(serve(scratch)));
  const member = await api.create("users", { ...ada, role: "member" });
  await api.create("teams", { name: "storage", members: [api.userId] });
  await page.goto(`${url.origin}/teams`);
  await signIn(page, ada.email, password);
  await expectActions(page, "storage", ["See members"]);

  await button(page, "Add team").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("checkbox", { name: email }).check();
  await expectUsableEverywhere(page);
  await submit(dialog, "Add team", { Name: "platform" });
  await expect(row(page, "platform")).toContainText(`Ada, ${email}`);
  await expectUsableEverywhere(page);

  await act(page, "platform", "Edit name and members");
  await dialog.getByRole("checkbox", { name: email }).uncheck();
  await submit(dialog, "Save", { Name: "core" });
  await expect(row(page, "core")).toBeVisible();
  expect((await api.first("teams", "name = 'core'")).members).toEqual([member.id]);

  await expect(await act(page, "core", "Delete")).toContainText("1 member will lose");
  await submit(dialog, "Delete team");
  await expect(rows(page)).toHaveCount(1);
});

test("an admin takes a person from added to removed", async ({ page, scratch, start }) => {
  const { url, api } = await setUp(start(serve(scratch)));
  await page.goto(url.origin);
  await signIn(page, email, password);
  await chooseFromUserMenu(page, "Users");
  await expectActions(page, email, ["API tokens", "Transfer ownership"]);

  const dialog = page.getByRole("dialog");
  await button(page, "Add person").click();
  const person = { Name: "Ada", Email: ada.email, Password: password };
  await submit(dialog, "Add person", { ...person, "Repeat the password": "another password" });
  await expect(field(dialog, "Repeat the password")).toHaveAttribute("aria-invalid");
  await expectUsableEverywhere(page);
  await submit(dialog, "Add person", { "Repeat the password": password });

  const next = "the next password";
  await act(page, "Ada", "Set password");
  await submit(dialog, "Set password", { "New password": next, "Repeat the password": next });
  await expect(dialog).toBeHidden();
  await (await api.signInAs(ada.email, next)).create("teams", { name: "storage" });

  await act(page, "Ada", "Edit name and role");
  await field(dialog, "Role").selectOption("viewer");
  await submit(dialog, "Save");
  await expect(row(page, "Ada")).toContainText("Viewer");
  await submit(await act(page, "Ada", "Disable"), "Disable user");
  await expect(row(page, "Ada")).toContainText("Disabled");
  await expectUsableEverywhere(page);
  await act(page, "Ada", "Enable");
  await expect(row(page, "Ada")).toContainText("Enabled");

  await expect(await act(page, "Ada", "Remove")).toContainText("still owns 1 team");
  await expect(button(dialog, "Remove user")).toBeDisabled();
  await button(dialog, "Transfer ownership").click();
  await field(dialog, "New owner").selectOption(api.userId);
  await expectUsableEverywhere(page);
  await submit(dialog, "Transfer");
  await expect(page.getByText("Transferred 1 team.")).toBeVisible();
  await submit(await act(page, "Ada", "Remove"), "Remove user");
  await expect(rows(page)).toHaveCount(1);
  expect((await api.first("teams", "")).owner).toBe(api.userId);
});

test("a service account's token acts as that account", async ({ page, scratch, start }) => {
  const { url } = await setUp(start(serve(scratch)));
  await page.goto(`${url.origin}/users`);
  await signIn(page, email, password);
  await button(page, "Add service account").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("option")).toHaveText(["Viewer", "Member"]);
  await submit(dialog, "Add service account", { Name: "scanner" });

  await act(page, "scanner", "API tokens");
  const token = await createToken(page, "annex");
  expect(await (await askWhoAmI(url, token)).json()).toMatchObject({ name: "scanner" });
  await expectUsableEverywhere(page);
});

test("people change their name, password and tokens", async ({ page, scratch, start }) => {
  const { url, api } = await setUp(start(serve(scratch)));
  await api.create("users", { ...ada, role: "viewer" });
  await page.goto(url.origin);
  await signIn(page, ada.email, password);
  await chooseFromUserMenu(page, "Your account");

  const dialog = page.getByRole("dialog");
  await button(page, "Change name").click();
  await submit(dialog, "Save", { Name: "Ada L." });
  await expect(button(page, "Account: Ada L.")).toBeVisible();

  const next = "the next password";
  await button(page, "Change password").click();
  const repeated = { "New password": next, "Repeat the password": next };
  await submit(dialog, "Change password", { "Current password": "not the password", ...repeated });
  await expect(field(dialog, "Current password")).toHaveAttribute("aria-invalid");
  await submit(dialog, "Change password", { "Current password": password });
  await expect(page.getByText("Changed your password.")).toBeVisible();
  await api.signInAs(ada.email, next);

  const token = await createToken(page, "laptop");
  await expect(rows(page)).toContainText("Never");
  expect((await askWhoAmI(url, token)).status).toBe(200);
  await page.reload();
  await expect(rows(page)).toContainText("laptop");
  await expect(rows(page)).not.toContainText("Never");
  expect(await page.content()).not.toContain(token);
  await expectUsableEverywhere(page);

  await button(page, "Revoke laptop").click();
  await submit(dialog, "Revoke token");
  await expect(page.getByText("No API tokens")).toBeVisible();
  expect((await askWhoAmI(url, token)).status).toBe(401);
});

test("a new role shows at once, and disabling signs out", async ({ page, scratch, start }) => {
  const { url, api } = await setUp(start(serve(scratch)));
  const { id } = await api.create("users", { ...ada, role: "member" });
  const change = (fields: object) => api.send("PATCH", `/collections/users/records/${id}`, fields);
  await page.goto(`${url.origin}/users`);
  await signIn(page, ada.email, password);
  const heading = page.getByRole("heading", { level: 1 });
  await expect(heading).toHaveText("For administrators");

  await change({ role: "admin" });
  await expect(rows(page)).toHaveCount(2);
  await change({ role: "viewer" });
  await expect(heading).toHaveText("For administrators");
  await change({ disabled: true });
  await expect(page.getByText("Your session has ended.")).toBeVisible();
  await expectUsable(page);
});

test("single sign-on admits existing users only", async ({ page, scratch, start }) => {
  const { url, api } = await setUp(start(serve(scratch)));
  await api.create("users", { ...ada, role: "member" });
  const provider = new Provider();
  try {
    const credentials = { identity: email, password };
    const dashboard = await api.send(
      "POST",
      "/collections/_superusers/auth-with-password",
      credentials,
    );
    const enabled = await page.request.patch(`${url.origin}/api/collections/users`, {
      headers: { Authorization: dashboard.token },
      data: { oauth2: { enabled: true, providers: [await provider.start("Company")] } },
    });
    await expect(enabled).toBeOK();

    provider.email = "stranger@example.com";
    await page.goto(`${url.origin}/teams`);
    await button(page, "Continue with Company").click();
    await expect(page.getByRole("alert")).toContainText(/admin/);
    await expectUsableEverywhere(page);
    expect(await api.list("users")).toHaveLength(2);

    provider.email = ada.email;
    await button(page, "Continue with Company").click();
    await expect(button(page, "Account: Ada")).toBeVisible();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("Teams");
    // Linking a provider must not cost the password.
    await api.signInAs(ada.email, password);
  } finally {
    provider.stop();
  }
});
