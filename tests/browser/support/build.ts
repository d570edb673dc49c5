import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

/** Builds the binary under test, unless TALOS_MANAGER_BIN names one. */
export default function build() {
  if (process.env.TALOS_MANAGER_BIN) return;
  const dir = mkdtempSync(path.join(tmpdir(), "talos-manager-bin-"));
  const binary = path.join(dir, "talos-manager");
  execFileSync("go", ["build", "-o", binary, "."], {
    cwd: path.join(__dirname, "../../.."),
    stdio: "inherit",
  });
  process.env.TALOS_MANAGER_BIN = binary;
  return () => rmSync(dir, { recursive: true });
}
