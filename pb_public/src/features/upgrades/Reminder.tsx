import type { Intent } from "@/api/intents";
import { versionOf } from "@/features/intents/kinds";
import { Callout } from "@/ui/Status";

/** Follows a finished upgrade: a tool that still has the old version would undo part of it. */
export function Reminder({ intent }: { intent: Intent }) {
  const talos = intent.kind === "upgrade_talos";
  return (
    <Callout tone="warning">
      <strong>Does Terraform or talhelper manage this cluster?</strong> Then raise the{" "}
      {talos ? "Talos" : "Kubernetes"} version there to <code>{versionOf(intent)}</code> before its
      next apply, which could otherwise put the old{" "}
      {talos ? "installer image" : "Kubernetes images"} back in the nodes' config.
      {Boolean(intent.params?.schematics) && " Change the schematics there too."}
    </Callout>
  );
}
