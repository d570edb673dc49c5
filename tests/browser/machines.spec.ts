import { expect, test } from "./support/fixtures";
import { act, button, field, row, rows, submit } from "./support/ui";

test("a blank machine is shown by address and serial, and found by a search that a reload keeps", async ({
  page,
  api,
  visit,
}) => {
  const blank = await api.first(
    "machines",
    "lifecycle = 'maintenance' && hostname = '' && serial != ''",
  );
  await visit("/machines");

  await field(page, "Search machines").pressSequentially(String(blank.serial));
  await expect(rows(page)).toHaveCount(1);
  await page.reload();
  await expect(rows(page)).toHaveCount(1);
  await expect(row(page, blank.address)).toContainText(String(blank.serial));
  await expect(row(page, blank.address)).toContainText("Maintenance");

  await field(page, "Search machines").fill(`no such "machine'`);
  await expect(page.getByRole("heading", { name: "No machines match" })).toBeVisible();
});

test("a machine is added by hand, annotated and deleted", async ({ page, api, visit }) => {
  const network = await api.create("networks", { name: "annex", cidr: "127.200.0.0/24" });
  const dialog = page.getByRole("dialog");
  await visit(`/machines?network=${network.id}`);

  await button(page, "Add machine").click();
  await submit(dialog, "Add machine", { Address: "127.201.0.7", Hostname: "on-order" });
  await expect(field(dialog, "Address")).toHaveAccessibleDescription(/outside the network/);
  await submit(dialog, "Add machine", { Address: "127.200.0.7" });
  await expect(row(page, "on-order")).toContainText("Unknown");

  const markup = "<img src=x onerror=alert(1)> rack 4";
  await submit(await act(page, "on-order", "Edit notes"), "Save", { Notes: markup });
  await expect(row(page, "on-order")).toContainText(markup);

  await submit(await act(page, "on-order", "Delete"), "Delete machine");
  await expect(page.getByRole("heading", { name: "No machines match" })).toBeVisible();
});

test("a released machine is unassigned until a sync finds it a member", async ({
  page,
  api,
  visit,
}) => {
  const worker = await api.first("machines", "role = 'worker' && status = 'ready'");
  await visit("/machines");

  await submit(await act(page, worker.hostname, "Release"), "Release");
  await expect(row(page, worker.hostname)).toContainText("Unassigned");

  await api.send("POST", `/talos/clusters/${worker.cluster}/sync`);
  await expect(row(page, worker.hostname)).toContainText("Ready");
});

test("machines are paged and sorted on the server", async ({ page, api, visit }) => {
  const network = await api.create("networks", { name: "annex", cidr: "127.200.0.0/24" });
  for (let host = 101; host <= 151; host++) {
    const address = `127.200.0.${host}`;
    await api.create("machines", { network: network.id, address, hostname: `host-${host}` });
  }
  await visit(`/machines?network=${network.id}`);

  await expect(rows(page)).toHaveCount(50);
  await button(page, "Machine").click();
  await expect(rows(page).first()).toContainText("host-151");
  await button(page, "Next").click();
  await expect(page.getByText("51–51 of 51 machines")).toBeVisible();

  await submit(await act(page, "host-101", "Delete"), "Delete machine");
  await expect(rows(page)).toHaveCount(50);
});
