import { expect, type Locator, type Page } from "@playwright/test";

type Scope = Page | Locator;

export function button(scope: Scope, name: string): Locator {
  return scope.getByRole("button", { name, exact: true });
}

export function field(scope: Scope, label: string): Locator {
  return scope.getByLabel(label, { exact: true });
}

/** Fills fields by label, then presses the button. */
export async function submit(scope: Scope, action: string, values: Record<string, string> = {}) {
  for (const [label, value] of Object.entries(values)) await field(scope, label).fill(value);
  await button(scope, action).click();
}

export async function signIn(page: Page, email: string, password: string) {
  await submit(page, "Sign in", { Email: email, Password: password });
  await expect(page.getByRole("navigation", { name: "Main" })).toBeVisible();
}

export async function openTab(page: Page, name: string) {
  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
}

/** Opens a tab of a network's or cluster's page. */
export async function openSection(page: Page, name: string) {
  await page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name }).click();
}

export function rows(scope: Scope): Locator {
  return scope.getByRole("table").locator("tbody tr");
}

/** The table row of the network, machine or cluster with this name. */
export function row(page: Page, name: unknown): Locator {
  return rows(page).filter({ has: button(page, `Actions for ${name}`) });
}

/** Chooses from a row's menu, and returns the dialog that this may open. */
export async function act(page: Page, name: unknown, action: string): Promise<Locator> {
  await button(page, `Actions for ${name}`).click();
  await page.getByRole("menuitem", { name: action, exact: true }).click();
  return page.getByRole("dialog");
}

export async function expectActions(page: Page, name: unknown, actions: string[]) {
  await button(page, `Actions for ${name}`).click();
  await expect(page.getByRole("menuitem")).toHaveText(actions);
  await page.keyboard.press("Escape");
}

/** The number that a run's report gives for an outcome. */
export function count(report: Locator, outcome: string): Locator {
  return report.locator(`dt:text-is("${outcome}") + dd`);
}
