import { expect, type Locator, type Page } from "@playwright/test";
import { button } from "./ui";

/** Submits a dialog so that the server does what is posted to the path, and its reply is lost. */
export async function submitUnanswered(page: Page, path: string, action: string) {
  const dialog = page.getByRole("dialog");
  await page.route(
    ({ pathname }) => pathname.endsWith(path),
    async (route) => {
      if (route.request().method() !== "POST") return route.fallback();
      expect((await route.fetch()).ok()).toBe(true);
      await route.abort("connectionreset");
    },
  );
  const lost = page.waitForEvent("requestfailed", (request) => request.method() === "POST");
  await button(dialog, action).click();
  await lost;
  await expect(dialog).toContainText("The server did not answer");
  await page.unrouteAll({ behavior: "wait" });
}

/** Clicks twice before the page can draw anything in between. */
export function clickTwice(target: Locator) {
  return target.evaluate((element: HTMLElement) => {
    element.click();
    element.click();
  });
}
