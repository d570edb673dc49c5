import { readFileSync } from "node:fs";
import { expect, type Locator } from "@playwright/test";
import { test } from "./support/lab";
import { email, password } from "./support/server";
import { act, button, field, openTab, row, signIn, submit } from "./support/ui";

test.use({ labFlags: "--clusters 2 --nodes 2 --blank 1" });

test("narrowing a network warns, and flags what it no longer holds", async ({ page, lab }) => {
  const { api } = lab;
  for (const [index, cidr] of lab.networks.entries()) {
    const { id } = await api.create("networks", { name: `rack-${index}`, cidr });
    await api.send("POST", `/talos/networks/${id}/scan?wait=true`);
  }
  const blank = await api.first("machines", "lifecycle = 'maintenance'");
  const network = await api.first("networks", `id = '${blank.network}'`);
  const held = await api.list("machines", `network = '${network.id}'`);

  const dialog = await act(page, network.name, "Edit");
  await submit(dialog, "Save", { CIDR: "127.255.254.0/30" });
  await expect(dialog.getByRole("alert")).toContainText(`no longer check ${held.length} machine`);
  await expect(dialog.getByRole("alert")).toBeInViewport();
  expect((await api.first("networks", `id = '${network.id}'`)).cidr).toBe(network.cidr);
  await submit(dialog, "Save anyway");
  await expect(dialog).toBeHidden();

  await page.goto(`${api.url}/machines/${blank.id}`);
  await expect(page.getByText("No scan checks this machine")).toBeVisible();
  await page.goto(api.url);
  await expect(page.getByText("No blank machine.")).toBeVisible();
});

test("a hand-added machine is corrected, and takes no broadcast address", async ({ page, lab }) => {
  await lab.api.create("networks", { name: "east", cidr: "127.255.1.0/24" });
  const west = await lab.api.create("networks", { name: "west", cidr: "127.255.2.0/24" });
  const dialog = page.getByRole("dialog");
  await openTab(page, "Machines");

  await button(page, "Add machine").first().click();
  await submit(dialog, "Add machine", { Address: "127.255.1.255", Hostname: "db-l" });
  await expect(field(dialog, "Address")).toHaveAccessibleDescription(/broadcast address/);
  await submit(dialog, "Add machine", { Address: "127.255.1.5" });

  await act(page, "db-l", "Edit");
  await field(dialog, "Network").selectOption(west.id);
  await submit(dialog, "Save", { Hostname: "db-1" });
  await expect(field(dialog, "Address")).toHaveAccessibleDescription(/outside the network/);
  await submit(dialog, "Save", { Address: "127.255.2.5" });
  await expect(row(page, "db-1")).toContainText("127.255.2.5");
  expect((await lab.api.first("machines", "hostname = 'db-1'")).network).toBe(west.id);
});

test("a replaced talosconfig stays with its cluster, and a swap is undone", async ({
  page,
  lab,
}) => {
  const { api, talosconfig } = lab;
  const preview = await api.send("POST", "/talos/talosconfig/contexts", { talosconfig });
  const [other, own] = [...lab.clusters].sort((name) => (name === preview.current ? -1 : 1));
  const { id } = await api.create("clusters", { name: "prod", talosconfig, context: own });
  await api.send("POST", `/talos/clusters/${id}/sync?wait=true`);
  const members = () => api.list("machines", `cluster = '${id}'`);
  const endpoints = (await members()).map(({ address }) => address).reverse();
  await api.send("PATCH", `/collections/clusters/records/${id}`, { endpoints });
  const stored = () => api.first("clusters", `id = '${id}'`);
  await openTab(page, "Clusters");

  // A colleague's file calls the cluster by another name.
  const renamed = readFileSync(lab.talosconfigFile, "utf8").replace(`${own}:`, "theirs:");
  async function replace(): Promise<Locator> {
    const dialog = await act(page, "prod", "Replace talosconfig");
    await submit(dialog, "Continue", { "Or paste the talosconfig": renamed });
    return dialog;
  }
  async function swapTo(context: string) {
    const dialog = await replace();
    await field(dialog, "Context").selectOption(context);
    await expect(dialog).toContainText("This context has another CA than prod");
    await submit(dialog, "Save talosconfig");
    await expect(field(dialog, "Change the CA of prod")).toBeFocused();
    await field(dialog, "Change the CA of prod").check();
    await submit(dialog, "Save talosconfig");
    await expect(dialog).toBeHidden();
  }

  const dialog = await replace();
  await expect(field(dialog, "Context")).toHaveValue("theirs");
  await submit(dialog, "Save talosconfig");
  await expect(dialog).toBeHidden();
  expect(await stored()).toMatchObject({ context: "theirs", endpoints });

  await swapTo(String(other));
  await expect.poll(members).toHaveLength(4);
  await expect.poll(() => api.list("runs", "state = 'running'")).toEqual([]);
  await swapTo("theirs");
  await expect(row(page, "prod")).not.toContainText("Degraded");
  expect(await members()).toHaveLength(2);
  expect(await stored()).toMatchObject({ status: "ready", endpoints });
});

test("a network's owner is offered no edit of someone else's member", async ({ page, lab }) => {
  const { api, talosconfig } = lab;
  const { id } = await api.create("clusters", { name: "prod", talosconfig });
  await api.send("POST", `/talos/clusters/${id}/sync?wait=true`);
  const outsider = `outsider-${email}`;
  await api.create("users", {
    email: outsider,
    name: "Outsider",
    role: "member",
    password,
    passwordConfirm: password,
  });
  const theirs = await api.signInAs(outsider, password);
  for (const cidr of lab.networks) {
    const network = await theirs.create("networks", { name: cidr, cidr });
    await theirs.send("POST", `/talos/networks/${network.id}/scan?wait=true`);
  }
  const member = await theirs.first("machines", `cluster = '${id}'`);

  await page.evaluate(() => localStorage.clear());
  await page.goto(`${api.url}/machines/${member.id}`);
  await signIn(page, outsider, password);
  await expect(page.getByRole("heading", { name: "Labels" })).toBeVisible();
  await expect(page.getByRole("button", { name: /^Edit (notes|labels)$/ })).toHaveCount(0);
  await button(page, `Actions for ${member.hostname}`).click();
  await expect(page.getByRole("menuitem")).toHaveText(["Copy address"]);
});

test("a failed add stays failed, though a sync finds its machine joined", async ({ page, lab }) => {
  const { api, talosconfig } = lab;
  for (const cidr of lab.networks) await api.create("networks", { name: cidr, cidr });
  const cluster = await api.create("clusters", { name: "prod", talosconfig });
  const sync = () => api.send("POST", `/talos/clusters/${cluster.id}/sync?wait=true`);
  await sync();
  const { id: joined, network, address } = await api.first("machines", "role = 'worker'");
  await api.send("DELETE", `/collections/machines/records/${joined}`);
  const machine = await api.create("machines", { network, address });

  // The test plays the runner.
  const { id } = await api.create("intents", {
    kind: "add_node",
    cluster: cluster.id,
    machine: machine.id,
    params: { role: "worker" },
  });
  const call = (name: string, body = {}) => api.send("POST", `/talos/intents/${id}/${name}`, body);
  const plan = { steps: [{ id: "wait", action: "wait" }] };
  const message = "It has joined, but runs Talos v1.12.6";
  await call("plan", { plan });
  await call("approve");
  const { lease } = await call("lease", { runner: "test" });
  await call("start", { lease, plan });
  await call("finish", { lease, state: "failed", message });
  for (let round = 0; round < 3; round++) await sync();

  await page.goto(`${api.url}/intents/${id}`);
  await expect(page.getByText("Failed", { exact: true }).first()).toBeVisible();
  await expect(page.getByText(message).first()).toBeVisible();
});
