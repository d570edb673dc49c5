import { existsSync } from "node:fs";
import path from "node:path";
import { defineConfig } from "@playwright/test";

function chromiumOnPath(): string {
  const found = (process.env.PATH ?? "")
    .split(path.delimiter)
    .flatMap((dir) => ["chromium", "chromium-browser"].map((name) => path.join(dir, name)))
    .find(existsSync);
  if (!found) throw new Error("The browser tests need chromium on PATH.");
  return found;
}

export default defineConfig({
  globalSetup: "./support/build.ts",
  outputDir: "../../pb_public/node_modules/.cache/browser-tests",
  forbidOnly: true,
  reporter: "list",
  // The default is half the cores, and one worker spends much of its time waiting.
  workers: 2,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  use: {
    viewport: { width: 1360, height: 860 },
    actionTimeout: 20_000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: chromiumOnPath(),
      args: [
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
      ],
    },
  },
});
