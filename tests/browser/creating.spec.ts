import { createHmac } from "node:crypto";
import { clickTwice, submitUnanswered } from "./support/faults";
import { expect, test } from "./support/fixtures";
import { startReceiver } from "./support/receiver";
import { email, password, serve, setUp } from "./support/server";
import { button, field, row, signIn } from "./support/ui";

test("a double click, or a retry, makes one team and one token", async ({
  page,
  start,
  scratch,
}) => {
  const { url, api } = await setUp(start(serve(scratch)));
  const dialog = page.getByRole("dialog");
  const names = async (collection: string) => (await api.list(collection)).map(({ name }) => name);
  await page.goto(`${url.origin}/teams`);
  await signIn(page, email, password);

  let posts = 0;
  page.on("request", (request) => {
    if (request.method() === "POST" && request.url().includes("/teams/")) posts++;
  });
  await button(page, "Add team").click();
  await field(dialog, "Name").fill("ops");
  await clickTwice(button(dialog, "Add team"));
  await expect(row(page, "ops").first()).toBeVisible();
  expect(posts).toBe(1);

  // What is corrected between the tries is saved too.
  await button(page, "Add team").click();
  await field(dialog, "Name").fill("dve");
  await submitUnanswered(page, "/teams/records", "Add team");
  await field(dialog, "Name").fill("dev");
  await button(dialog, "Add team").click();
  await expect(dialog).toBeHidden();
  expect((await names("teams")).sort()).toEqual(["dev", "ops"]);

  await page.goto(`${url.origin}/account`);
  await button(page, "Create token").click();
  await field(dialog, "Name").fill("laptop");
  await submitUnanswered(page, "/talos/tokens", "Create token");
  await button(dialog, "Create token").click();
  const token = await dialog.getByText(/^tm_/).innerText();
  expect(await names("api_tokens")).toEqual(["laptop"]);
  const me = await fetch(`${url.origin}/api/talos/me`, { headers: { Authorization: token } });
  expect(me.status).toBe(200);
});

test("a retry makes one webhook, which signs with the secret shown", async ({
  page,
  start,
  scratch,
}) => {
  const { received, ...receiver } = await startReceiver((response) => response.destroy());
  const { url, api } = await setUp(start([...serve(scratch), "--allow-targets", "127.0.0.1"]));
  const dialog = page.getByRole("dialog");
  await page.goto(`${url.origin}/webhooks`);
  await signIn(page, email, password);

  await button(page, "Add webhook").click();
  await field(dialog, "Name").fill("chat");
  await field(dialog, "URL").fill(`${receiver.origin}/`);
  await submitUnanswered(page, "/webhooks/records", "Add webhook");
  await button(dialog, "Add webhook").click();
  const secret = await dialog.getByText(/^whsec_/).innerText();
  await button(dialog, "Done").click();
  expect(await api.list("webhooks")).toHaveLength(1);

  await button(row(page, "chat"), "Test").click();
  await expect(dialog).toContainText("the target closed the connection without answering");
  const { headers = {}, body } = received[0] ?? {};
  const signature = createHmac("sha256", Buffer.from(secret.replace("whsec_", ""), "base64"))
    .update(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`)
    .digest("base64");
  expect(headers["webhook-signature"]).toBe(`v1,${signature}`);
});

test("a retry makes one cluster, one intent and one patch", async ({ page, api, visit }) => {
  const machine = await api.first("machines", "lifecycle = 'maintenance' && status = 'unassigned'");
  const dialog = page.getByRole("dialog");
  await visit("/clusters");

  await button(page, "Create from blank machines").click();
  await field(dialog, "Name").fill("fresh");
  await field(dialog, String(machine.hostname || machine.address))
    .getByRole("checkbox")
    .check();
  await dialog.getByRole("radio", { disabled: false }).first().check();
  await submitUnanswered(page, "/clusters/records", "Create cluster");
  await submitUnanswered(page, "/intents/records", "Create cluster");
  await button(dialog, "Create cluster").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Create fresh");
  const cluster = await api.first("clusters", "name = 'fresh'");
  expect(await api.list("intents", `cluster = '${cluster.id}'`)).toHaveLength(1);

  await page.goto(`${api.url}/clusters/${cluster.id}/patches`);
  await button(page, "Add patch").click();
  await field(dialog, "Name").fill("racks");
  await field(dialog, "Patch").fill("machine:\n  nodeLabels:\n    rack: a");
  await submitUnanswered(page, "/patches/records", "Add patch");
  await button(dialog, "Add patch").click();
  await expect(dialog).toBeHidden();
  expect(await api.list("patches", `cluster = '${cluster.id}'`)).toHaveLength(1);
});
