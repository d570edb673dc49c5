import { expect, test } from "./support/fixtures";
import { act, button, count, field, openSection, row, rows, submit } from "./support/ui";

test("the home page leads from a concern to its cluster's findings, members and syncs", async ({
  page,
  api,
  visit,
}) => {
  const cluster = await api.first("clusters", "status = 'degraded'");
  const members = await api.list("machines", `cluster = '${cluster.id}'`);
  const blank = await api.list("machines", "lifecycle = 'maintenance' && status = 'unassigned'");
  const panel = (name: string) => page.getByRole("region", { name });
  await visit("/networks");
  await page.getByRole("link", { name: "Talos Manager" }).click();

  await expect(panel("Ready for use")).toContainText(`${blank.length} blank machines`);
  await expect(panel("Capacity")).toContainText(/Memory[\d.]+ [GT]iB in clusters/);
  await expect(panel("Versions by cluster")).toContainText(String(cluster.kubernetes_version));
  await panel("Needs attention")
    .getByRole("link", { name: String(cluster.name) })
    .first()
    .click();

  await expect(page).toHaveURL(new RegExp(`/clusters/${cluster.id}$`));
  for (const { remedy } of cluster.findings as { remedy: string }[]) {
    await expect(panel("Findings")).toContainText(remedy.replaceAll("`", ""));
  }
  for (const { hostname } of members)
    await expect(panel("Members")).toContainText(String(hostname));
  const controlPlane = rows(page).filter({ hasText: "Control plane" }).first();
  await expect(controlPlane.locator("[data-label=etcd]")).toHaveText("Listed");
  const worker = rows(page).filter({ hasText: "Worker" }).first();
  await expect(worker.locator("[data-label=etcd]")).toHaveText("n/a");

  await openSection(page, "Syncs");
  await page.reload();
  await button(rows(page).first(), "Report").click();
  await expect(count(page.getByRole("dialog"), "Missing")).toBeVisible();
  await page.keyboard.press("Escape");

  await submit(await act(page, cluster.name, "Delete"), "Delete cluster");
  await expect(page).toHaveURL(/\/clusters$/);
  await page.goto(`${page.url()}/${cluster.id}`);
  await expect(page.getByRole("heading", { name: "Not available to you" })).toBeVisible();
});

test("an address map collapses the gaps of 65,536 addresses, IPv4 or IPv6", async ({
  page,
  demo,
  api,
  visit,
}) => {
  await visit("/");
  for (const [cidr, hosts, expected] of [
    [
      "127.200.0.0/16",
      ["127.200.10.1", "127.200.9.255", "127.200.255.254"],
      [
        /^127.200.0.0 – 127.200.9.2542,559 addresses, no Talos host seen/,
        /^127.200.9.255/,
        /^127.200.10.01 address, no Talos host seen/,
        /^127.200.10.1/,
        /^127.200.10.2 – 127.200.255.253/,
        /^127.200.255.254/,
        /^127.200.255.2551 address, no Talos host seen/,
      ],
    ],
    [
      "fd00:0:0:7::/112",
      ["fd00:0:0:7::a"],
      [/^fd00:0:0:7:: – fd00:0:0:7::910 addresses/, /^fd00:0:0:7::a/, /::b – fd00:0:0:7::ffff/],
    ],
  ] as const) {
    // With a site, the server never scans the network.
    const network = await api.create("networks", { name: cidr, cidr, site: "harbour" });
    for (const address of hosts) await api.create("machines", { network: network.id, address });
    await page.goto(`${demo.url}/networks/${network.id}`);
    await expect(rows(page)).toHaveText([...expected]);
    await expect(page.getByText(`${hosts.length} of 65,536 addresses`)).toBeVisible();
  }
  await openSection(page, "Scans");
  await expect(page.getByRole("heading", { name: "No scans yet" })).toBeVisible();
});

test("filters are kept in the URL, and removed by their chips", async ({ page, api, visit }) => {
  const { talos_version } = await api.first("machines", "talos_version != ''");
  const same = await api.list("machines", `talos_version = '${talos_version}'`);
  const choose = async (facet: string, name: string) => {
    await button(page, `Filter by ${facet}`).click();
    await page.getByRole("menuitem", { name, exact: true }).click();
  };
  const { address } = await api.create("machines", {
    network: (await api.create("networks", { name: "annex", cidr: "127.200.0.0/24" })).id,
    address: "127.200.0.7",
  });
  await visit("/machines");

  await choose("version", String(talos_version));
  await expect(rows(page)).toHaveCount(same.length);
  await choose("last seen", "Never");
  await expect(page.getByRole("heading", { name: "No machines match" })).toBeVisible();
  await page.reload();
  await button(page, `Remove Version: ${talos_version}`).click();
  await expect(row(page, address)).toBeVisible();
  await expect(page).toHaveURL(/\/machines\?seen=never$/);
  await choose("last seen", "Within an hour");
  await expect(row(page, address)).toBeHidden();
  await expect(rows(page).first()).toBeVisible();

  await page.keyboard.press("/");
  await expect(field(page, "Search machines")).toBeFocused();
});

test("the palette finds a machine by keyboard alone, and remembers it", async ({
  page,
  api,
  visit,
}) => {
  const machine = await api.first("machines", "role = 'worker' && status = 'ready'");
  const [mac = ""] = machine.macs as string[];
  const chosen = page.getByRole("option", { selected: true });
  await visit("/");

  await page.keyboard.press("Control+k");
  await expect(page.getByRole("combobox")).toBeFocused();
  await page.keyboard.type(mac.toUpperCase().replaceAll(":", "-"));
  await expect(chosen).toContainText(String(machine.hostname));
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(new RegExp(`/machines/${machine.id}`));

  await page.reload();
  await button(page, "Search").press("Enter");
  await expect(page.getByRole("group", { name: "Recent" })).toContainText(String(machine.hostname));
  await expect(chosen).toContainText(String(machine.hostname));
  await page.keyboard.press("ArrowDown");
  await expect(chosen).toHaveText("Home");
  await page.keyboard.press("Escape");
  await expect(button(page, "Search")).toBeFocused();
});
