import type { Locator } from "@playwright/test";
import { expect, test } from "./support/fixtures";
import { email, password, serve, setUp } from "./support/server";
import { act, button, field, signIn, submit } from "./support/ui";

test.use({ viewport: { width: 1280, height: 800 } });

/** Holds that a field has the focus and its error, and that the error is on screen. */
async function expectRefused(dialog: Locator, control: Locator, reason: RegExp) {
  await expect(control).toHaveAccessibleDescription(reason);
  await expect(control).toBeFocused();
  await expect(dialog.getByRole("alert")).toBeInViewport({ ratio: 1 });
}

test("a request's refusal shows at its field, in view", async ({ page, api, visit }) => {
  const machine = await api.first("machines", "lifecycle = 'maintenance' && status = 'unassigned'");
  const cluster = await api.first("clusters", "status = 'ready' && site = ''");
  const dialog = page.getByRole("dialog");
  await visit("/clusters");

  await button(page, "Create from blank machines").click();
  const member = field(dialog, String(machine.hostname || machine.address));
  await member.getByRole("checkbox").check();
  await dialog.getByRole("radio", { disabled: false }).first().check();
  await dialog.getByText("More options").click();
  await field(dialog, "Talos version").fill("latest");
  await dialog.getByText("More options").click();
  await submit(dialog, "Create cluster", { Name: "fresh", Hostname: "Not a name" });
  await expectRefused(dialog, field(dialog, "Talos version"), /^This must be a version/);
  await submit(dialog, "Create cluster", { "Talos version": "" });
  await expectRefused(dialog, field(member, "Hostname"), /^This must be a DNS name/);
  expect(await api.list("clusters", "name = 'fresh'")).toEqual([]);
  await button(dialog, "Cancel").click();

  await page.goto(`${api.url}/clusters/${cluster.id}`);
  await button(page, "Upgrade").click();
  await dialog.getByRole("radio", { name: "Another version" }).check();
  await submit(dialog, "Request plan", { Version: "newest" });
  await expectRefused(dialog, field(dialog, "Version"), /^This must be a release/);

  await field(dialog, "Version").fill("v1.13.9");
  await dialog.getByLabel("New schematic of").first().fill("abc");
  await button(dialog, "Request plan").click();
  const inRow = dialog.getByRole("table").getByRole("alert");
  await expect(inRow).toHaveText(/^This must be an Image Factory id/);
  await expect(inRow).toBeInViewport({ ratio: 1 });

  // What is no field's fault is brought into view too.
  await page.route("**/intents/records", (route) => route.fulfill({ status: 502, body: "<html>" }));
  await button(dialog, "Request plan").click();
  await expect(dialog.getByRole("alert")).toContainText("HTTP 502");
  await expect(dialog.getByRole("alert")).toBeInViewport({ ratio: 1 });
});

test("a log that cannot be fetched leaves no other's lines", async ({ page, api, visit }) => {
  const machine = await api.first("machines", "status = 'ready' && cluster.site = ''");
  const lines = page.getByRole("region", { name: "Log lines" });
  await visit(`/machines/${machine.id}/logs`);

  await button(page, "Fetch logs").click();
  await expect(lines).toBeVisible();
  const json = { status: 502, message: "The node did not answer.", data: {} };
  await page.route("**/logs?*", (route) => route.fulfill({ status: 502, json }));
  await field(page, "Service").selectOption("machined");
  await expect(page.getByText(json.message)).toBeVisible();
  await expect(lines).toBeHidden();

  await expect(await act(page, machine.hostname, "Release")).toContainText("Its patches are kept");
});

test("a disabled webhook's delivery waits, and a deleted machine is called that", async ({
  page,
  start,
  scratch,
}) => {
  const { url, api } = await setUp(start([...serve(scratch), "--allow-targets", "127.0.0.1"]));
  const dialog = page.getByRole("dialog");
  // The server itself refuses whatever is posted there.
  const webhook = await api.create("webhooks", {
    name: "chat",
    url: `${url.origin}/api/talos/tokens`,
    secret: `whsec_${btoa("a key of thirty-two bytes, truly")}`,
  });
  const network = await api.create("networks", { name: "lab", cidr: "127.0.9.0/24" });
  const machine = await api.create("machines", { network: network.id, address: "127.0.9.1" });
  await page.goto(`${url.origin}/webhooks`);
  await signIn(page, email, password);

  await act(page, "chat", "Recent deliveries");
  await expect(dialog).toContainText("Retrying");
  await api.send("PATCH", `/collections/webhooks/records/${webhook.id}`, { enabled: false });
  await expect(dialog).toContainText("On hold");
  await expect(dialog).not.toContainText(/Retrying|Next attempt/);

  await page.goto(`${url.origin}/machines`);
  await act(page, machine.address, "Edit notes");
  await api.send("DELETE", `/collections/machines/records/${machine.id}`);
  await submit(dialog, "Save", { Notes: "disk failing" });
  await expect(dialog.getByRole("alert")).toContainText("This machine has been deleted");
  await expect(field(dialog, "Notes")).toHaveValue("disk failing");
});
