import type { Page } from "@playwright/test";
import type { Api, ApiRecord } from "./support/api";
import { test as base, expect } from "./support/fixtures";
import { email, password, serve, setUp } from "./support/server";
import { act, button, field, signIn, submit } from "./support/ui";
import { expectUsable } from "./support/usable";

/** An empty server, with the page signed in as its admin. The API stands for the other person. */
const test = base.extend<{ other: Api }>({
  other: async ({ page, start, scratch }, provide) => {
    const { url, api } = await setUp(start(serve(scratch)));
    await page.goto(url.origin);
    await signIn(page, email, password);
    await provide(api);
  },
});

const conflict = (page: Page) => page.getByRole("region", { name: "Conflicting changes" });
const path = ({ collectionName, id }: ApiRecord) => `/collections/${collectionName}/records/${id}`;
const change = (api: Api, record: ApiRecord, fields: object) =>
  api.send("PATCH", path(record), fields);

/** Presses a button that saves, and returns the record as it then is. */
async function saved(page: Page, action: string, api: Api, record: ApiRecord) {
  await button(page.getByRole("dialog"), action).click();
  await expect(page.getByRole("dialog")).toBeHidden();
  return api.send("GET", path(record));
}

async function addMachine(api: Api, fields: object) {
  const network = await api.create("networks", { name: "lab", cidr: "127.0.9.0/24" });
  return api.create("machines", { network: network.id, address: "127.0.9.1", ...fields });
}

test("two people's notes are both shown, and the person chooses", async ({ page, other }) => {
  const machine = await addMachine(other, { notes: "first" });
  const dialog = page.getByRole("dialog");
  await page.goto(`${other.url}/machines/${machine.id}`);

  await button(page, "Edit notes").click();
  await change(other, machine, { notes: "fan replaced" });
  await submit(dialog, "Save", { Notes: "disk failing" });
  await expect(conflict(page).getByRole("figure")).toHaveText([/fan replaced$/, /disk failing$/]);
  await expect(field(dialog, "Notes")).toHaveValue("disk failing");
  await expectUsable(page);

  // A choice holds only against the version that was shown.
  await change(other, machine, { notes: "fan and PSU replaced" });
  await button(dialog, "Keep mine").click();
  await expect(conflict(page)).toContainText("fan and PSU replaced");
  await field(dialog, "Notes").fill("PSU replaced, disk failing");
  expect((await saved(page, "Keep mine", other, machine)).notes).toBe("PSU replaced, disk failing");
});

test("labels keep their lines, and two people's are combined", async ({ page, other }) => {
  const labels = { address: "Hall 2\r\nRack 4", rack: "a" };
  const machine = await addMachine(other, { labels });
  const dialog = page.getByRole("dialog");
  await page.goto(`${other.url}/machines/${machine.id}`);

  await button(page, "Edit labels").click();
  await field(dialog, "Value 2").fill("b");
  expect((await saved(page, "Save", other, machine)).labels).toEqual({ ...labels, rack: "b" });

  await page.reload();
  await button(page, "Edit labels").click();
  await change(other, machine, { labels: { ...labels, rack: "b", owner: "ada" } });
  await submit(dialog, "Save", { "Value 2": "c" });
  const both = await saved(page, "Keep both", other, machine);
  expect(both.labels).toEqual({ ...labels, rack: "c", owner: "ada" });
});

test("an open form undoes nobody's change to its other fields", async ({ page, other }) => {
  const dialog = page.getByRole("dialog");
  const cluster = await other.create("clusters", { name: "prod", description: "one\ntwo" });
  const ada = await other.create("users", {
    email: "ada@example.com",
    role: "admin",
    password,
    passwordConfirm: password,
  });

  await page.goto(`${other.url}/clusters/${cluster.id}`);
  await act(page, "prod", "Safeguards");
  await change(other, cluster, { require_second_approval: true, operators: [other.userId] });
  await field(dialog, "Protected").uncheck();
  await dialog.getByRole("checkbox", { name: "ada@example.com" }).check();
  expect(await saved(page, "Save", other, cluster)).toMatchObject({
    protected: false,
    require_second_approval: true,
    operators: [other.userId, ada.id],
  });

  await act(page, "prod", "Edit");
  await change(other, cluster, { site: "annex" });
  await field(dialog, "Name").fill("live");
  expect(await saved(page, "Save", other, cluster)).toMatchObject({
    name: "live",
    site: "annex",
    description: "one\ntwo",
  });

  await page.goto(`${other.url}/users`);
  await button(page, "Actions for ada@example.com").click();
  await page.getByRole("menuitem", { name: /^Edit/ }).click();
  await field(dialog, "Name").fill("Ada");
  await change(other, ada, { role: "viewer" });
  expect(await saved(page, "Save", other, ada)).toMatchObject({ name: "Ada", role: "viewer" });

  const network = await other.create("networks", { name: "lab", cidr: "127.0.9.0/24" });
  await page.goto(`${other.url}/networks`);
  await act(page, "lab", "Edit");
  await change(other, network, { description: "theirs" });
  await field(dialog, "Name").fill("annex");
  expect((await saved(page, "Save", other, network)).description).toBe("theirs");
});

test("a half-written patch survives Escape, and someone else's save", async ({ page, other }) => {
  const dialog = page.getByRole("dialog");
  const body = (rack: string) => `machine:\n  nodeLabels:\n    rack: ${rack}\n`;
  const cluster = await other.create("clusters", { name: "prod" });
  const patch = await other.create("patches", {
    cluster: cluster.id,
    name: "racks",
    body: body("a"),
  });
  await page.goto(`${other.url}/clusters/${cluster.id}/patches`);

  await act(page, "racks", "Edit");
  await field(dialog, "Patch").fill(body("mine"));
  await page.mouse.click(5, 400);
  await field(dialog, "Patch").press("Escape");
  await expect(dialog).toContainText("Discard what you have entered?");
  await expectUsable(page);
  await button(dialog, "Keep editing").click();
  await expect(field(dialog, "Patch")).toBeFocused();

  await change(other, patch, { body: body("theirs"), role: "worker" });
  await field(dialog, "Applies to").selectOption("controlplane");
  await submit(dialog, "Save", { Name: "shelves" });
  await expect(conflict(page).getByRole("figure")).toContainText([
    "rack: theirs",
    "rack: mine",
    "Workers",
    "Control planes",
  ]);
  expect(await saved(page, "Keep theirs", other, patch)).toMatchObject({
    name: "shelves",
    role: "worker",
    body: body("theirs"),
  });

  await act(page, "shelves", "Edit");
  await field(dialog, "Patch").fill("machine:");
  await button(dialog, "Dismiss").click();
  expect((await saved(page, "Discard", other, patch)).body).toBe(body("theirs"));
});
