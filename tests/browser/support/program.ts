import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

const START_TIMEOUT_MS = 60_000;

/** A running talos-manager command. */
export class Program {
  output = "";
  private readonly child: ChildProcess;
  private readonly closed: Promise<unknown>;

  constructor(args: string[], settings: Record<string, string> = {}) {
    // A developer's own TALOS_MANAGER_ settings must not reach the server under test.
    const inherited = Object.entries(process.env).filter(([name]) => !/^TALOS_MANAGER_/.test(name));
    this.child = spawn(process.env.TALOS_MANAGER_BIN ?? "", args, {
      env: { ...Object.fromEntries(inherited), ...settings },
    });
    this.closed = once(this.child, "close");
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.on("data", (chunk) => {
        this.output += chunk;
      });
    }
  }

  /** Polls until `look` returns something without throwing. */
  async until<Found>(look: () => Found | undefined | Promise<Found | undefined>): Promise<Found> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (this.child.exitCode === null && Date.now() < deadline) {
      const found = await Promise.resolve()
        .then(look)
        .catch(() => undefined);
      if (found) return found;
      await sleep(50);
    }
    throw new Error(`talos-manager did not come up:\n${this.output}`);
  }

  /** Suspends the process meanwhile: its sockets still accept, but nothing answers. */
  async whileFrozen(meanwhile: () => Promise<void>): Promise<void> {
    this.child.kill("SIGSTOP");
    await meanwhile().finally(() => this.child.kill("SIGCONT"));
  }

  async stop(): Promise<void> {
    this.child.kill("SIGTERM");
    await this.closed;
  }
}
