import { Link } from "wouter";
import type { Intent } from "@/api/intents";
import { useUser } from "@/api/session";
import { Reminder } from "@/features/upgrades/Reminder";
import { Copyable } from "@/ui/Copyable";
import { Callout } from "@/ui/Status";
import { isUpgrade } from "./kinds";
import { isBlocked } from "./states";

/** Says what an intent is waiting for, or why it stopped. */
export function NextStep({ intent }: { intent: Intent }) {
  const { state, error, stop, waiting } = intent;
  return (
    <>
      {error && (
        <Callout tone={state === "failed" ? "bad" : "warning"}>
          {state === "failed" && <strong>It failed. </strong>}
          {error}
        </Callout>
      )}
      {(state === "failed" || state === "paused") && intent.started && (
        <Callout tone="info">
          It holds its cluster until it is done or cancelled, and repeats nothing when it goes on.
          Meanwhile a node can be rebooted, rolled back or uncordoned from its menu.
        </Callout>
      )}
      {state === "running" && stop && (
        <Callout tone="warning">
          It will be {stop} as soon as that leaves no node half done.
        </Callout>
      )}
      {state === "done" && isUpgrade(intent) && <Reminder intent={intent} />}
      {state === "planned" && !isBlocked(intent) && <Approval intent={intent} />}
      {waiting && (
        <Callout tone="info">
          <strong>Its turn has not come.</strong> It is planned once the intents before it are done.
          Cancelling one of them cancels it too.
        </Callout>
      )}
      {!waiting && ["pending", "planned", "approved"].includes(state) && (
        <RunCommand intent={intent} />
      )}
    </>
  );
}

function Approval({ intent }: { intent: Intent }) {
  const own = intent.requested_by === useUser().id;
  const second = own && intent.expand?.cluster?.require_second_approval;
  let text = "It waits for the cluster's owner, one of its operators or an admin to approve it.";
  if (second) text = "This cluster needs a second person: someone else must approve your request.";
  if (intent.may.approve) text = "Review the plan below. Your approval holds for this plan only.";
  return (
    <Callout tone="info">
      <strong>No node has been changed.</strong> {text}
    </Callout>
  );
}

function RunCommand({ intent: { id, state, plan } }: { intent: Intent }) {
  const command = (
    <>
      <Copyable
        noun="the run command"
        text={`talos-manager run ${id} --server ${location.origin}`}
      />
      <p className="muted">
        It needs the cluster's admin talosconfig (<code>--talosconfig</code>) and an operator's{" "}
        <Link href="/account">API token</Link>, stored by <code>talos-manager login</code>. It shows
        the plan and asks before it changes anything.
      </p>
    </>
  );
  if (plan && state !== "approved") {
    return (
      <details className="intent-command">
        <summary>Run it from a terminal</summary>
        {command}
      </details>
    );
  }
  return (
    <section className="intent-command card" aria-label="Waiting for a runner">
      <p>
        <strong>Waiting for a runner to {plan ? "start" : "plan"} it.</strong> If none follows this
        cluster, run this on a host that reaches its nodes:
      </p>
      {command}
    </section>
  );
}
