import { expect, test } from "./support/fixtures";
import { act, button, count, field, row, submit } from "./support/ui";

test("a network is created, edited and deleted, and a bad CIDR loses nothing", async ({
  page,
  visit,
}) => {
  const dialog = page.getByRole("dialog");
  await visit("/networks");

  await button(page, "Add network").click();
  await submit(dialog, "Add network", { Name: "annex", CIDR: "127.200.0.300/24" });
  await expect(field(dialog, "CIDR")).toHaveAttribute("aria-invalid", "true");
  await expect(field(dialog, "CIDR")).toBeFocused();
  await submit(dialog, "Add network", { CIDR: " 127.200.0.9/24 " });
  await expect(row(page, "annex")).toContainText("127.200.0.0/24");
  await expect(button(row(page, "annex"), "Scan now")).toBeVisible();

  await submit(await act(page, "annex", "Edit"), "Save", { Name: "depot", Site: "harbour" });
  await expect(row(page, "depot")).toContainText("Site: harbour");
  await expect(button(row(page, "depot"), "Scan now")).toBeHidden();

  await submit(await act(page, "depot", "Delete"), "Delete network");
  await expect(dialog).toBeHidden();
  await expect(row(page, "depot")).toBeHidden();
});

test("a network with machines shows its last report and cannot be deleted", async ({
  page,
  api,
  visit,
}) => {
  const { id, name } = await api.first("networks", "last_scanned != ''");
  const run = await api.send("POST", `/talos/networks/${id}/scan?wait=true`);
  const machines = await api.list("machines", `network = '${id}'`);
  await visit("/networks");

  const dialog = await act(page, name, "Last scan report");
  await expect(count(dialog, "Unchanged")).toHaveText(String(run.counts.unchanged));
  await button(dialog, "Close").click();

  await act(page, name, "Delete");
  await expect(dialog).toContainText(`still has ${machines.length} machines`);
  await expect(button(dialog, "Delete network")).toBeDisabled();
});
