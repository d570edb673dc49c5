import type { Page } from "@playwright/test";
import type { Api } from "./support/api";
import { expect, test } from "./support/fixtures";
import { button, field, rows, submit } from "./support/ui";

const BLANK = "lifecycle = 'maintenance' && status = 'unassigned'";

const state = (page: Page) => page.locator(".tiles").getByRole("status");

const act = (api: Api, id: string, call: string, body = {}) =>
  api.send("POST", `/talos/intents/${id}/${call}`, body);

// The demo's runner does not serve a new cluster record, so these tests post the plans.
const steps = [{ id: "apply", title: "Apply the config" }];

test("a refused answer leaves the request, and a deleted cluster its history", async ({
  page,
  api,
  visit,
}) => {
  const cluster = await api.create("clusters", { name: "annex" });
  const machine = await api.first("machines", BLANK);
  const { id } = await api.create("intents", {
    kind: "add_node",
    cluster: cluster.id,
    machine: machine.id,
    params: { role: "worker", patch: "machine: {nodeLabels: {rack: a1}}" },
  });
  const blockers = [{ message: "Which hostname is it to have?", param: "hostname" }];
  await act(api, id, "plan", { plan: { steps, blockers } });
  const dialog = page.getByRole("dialog");
  await visit(`/intents/${id}`);

  await button(page, "Answer").click();
  await submit(dialog, "Request again", { Answer: "not a name" });
  await expect(dialog).toContainText("DNS name");
  expect((await api.first("intents", `id = '${id}'`)).state).toBe("planned");
  await expect(field(dialog, "Answer")).toHaveAccessibleDescription(/DNS name/);
  await expect(dialog).not.toContainText("The params of");

  await submit(dialog, "Request again", { Answer: "annex-1" });
  await expect(page).not.toHaveURL(new RegExp(id));
  const next = await api.first("intents", `machine = '${machine.id}' && id != '${id}'`);
  expect(next.params).toEqual({ role: "worker", hostname: "annex-1" });
  expect(await api.list("patches", `machine = '${machine.id}'`)).toHaveLength(1);

  await act(api, next.id, "cancel");
  await api.send("DELETE", `/collections/clusters/records/${cluster.id}`);
  await page.goto(`${api.url}/intents?state=cancelled`);
  await expect(rows(page).filter({ hasText: "to annex" })).toHaveCount(2);
  await page.goto(`${api.url}/activity?subject=${id}`);
  await page
    .getByRole("link", { name: /^add node/ })
    .first()
    .click();
  await expect(state(page)).toHaveText("Cancelled");
  await expect(page.locator(".tiles")).toContainText("annex (deleted)");
  await expect(page.getByText("Apply the config")).toBeVisible();
});

test("a patch's author is offered no approval, also once the rule is lifted", async ({
  page,
  api,
  demo,
  visit,
}) => {
  const member = await api.signInAs(demo.users.member, demo.password);
  const { id: cluster } = await member.create("clusters", {
    name: "annex",
    require_second_approval: true,
  });
  await api.create("patches", { cluster, name: "racks", body: "machine: {nodeLabels: {a: b}}" });
  const { id } = await member.create("intents", { kind: "apply_config", cluster });
  await act(api, id, "plan", { plan: { steps } });
  await visit(`/intents/${id}`);

  await expect(state(page)).toHaveText("Needs approval");
  await expect(button(page, "Approve")).toBeHidden();
  await expect(page.getByText("you wrote a patch that it applies")).toBeVisible();

  const lifted = { require_second_approval: false };
  await member.send("PATCH", `/collections/clusters/records/${cluster}`, lifted);
  await expect(page.getByText("still binds it")).toBeVisible();
  await expect(button(page, "Approve")).toBeHidden();
});
