import { Link } from "wouter";
import type { Intent, WaitingReason } from "@/api/types";
import { Copyable } from "@/ui/Copyable";
import { Callout } from "@/ui/Status";
import { kindOf } from "./kinds";
import { isAbandoned, needsRunner } from "./states";

interface ReasonProps {
  intent: Intent;
  reason: WaitingReason;
}

/** Says what an intent is waiting for, or why it stopped. */
export function NextStep({ intent }: { intent: Intent }) {
  const { state, error, stop, waiting_reason: reason } = intent;
  return (
    <>
      {error && (
        <Callout tone={state === "failed" ? "bad" : "warning"}>
          {state === "failed" && <strong>It failed. </strong>}
          <span className="intent-reasons">{error}</span>
        </Callout>
      )}
      {reason && <Waiting intent={intent} reason={reason} />}
      {state === "running" && stop && (
        <Callout tone="warning">
          {isAbandoned(intent)
            ? `Once a runner continues it, it will be ${stop} at the first point that leaves no node half done.`
            : `It will be ${stop} as soon as that leaves no node half done.`}
        </Callout>
      )}
      {state === "done" && intent.plan && !intent.plan.steps?.length && (
        <Callout tone="good">There was nothing to change, so it needed no approval.</Callout>
      )}
      {state === "done" && kindOf(intent.kind).whenDone?.(intent)}
    </>
  );
}

/** The server's message, with a link to the intent that it mentions. */
function ReasonText({ reason: { message, intent } }: { reason: WaitingReason }) {
  return (
    <>
      {message} {intent && <Link href={`/intents/${intent}`}>Open that intent</Link>}
    </>
  );
}

function Waiting({ intent, reason }: ReasonProps) {
  if (needsRunner(reason)) {
    return (
      <section className="intent-command stack" aria-label="Waiting for a runner">
        <Callout tone={reason.code === "no_runner" ? "info" : "bad"}>
          <ReasonText reason={reason} />
        </Callout>
        <div>
          Run this on a host that reaches the cluster's nodes:
          <RunCommand intent={intent} reason={reason} />
        </div>
      </section>
    );
  }
  const terminal = (
    <details className="intent-command">
      <summary>Run it from a terminal</summary>
      <RunCommand intent={intent} reason={reason} />
    </details>
  );
  switch (reason.code) {
    case "decision":
      return (
        <Callout tone="info">
          {reason.message} It holds its cluster until it is done or cancelled, and repeats nothing
          that still stands when it goes on. Meanwhile a node can be rebooted, rolled back or
          uncordoned from its menu.
        </Callout>
      );
    case "earlier_intent":
      return (
        <Callout tone="info">
          <strong>Its turn has not come.</strong> {reason.message} Cancelling one of them cancels it
          too.
        </Callout>
      );
    case "blocked":
      return terminal;
    case "approval":
    case "runner":
      return (
        <>
          <Callout tone="info">
            {reason.code === "approval" && <strong>No node has been changed. </strong>}
            <ReasonText reason={reason} />{" "}
            {reason.code === "approval" && <Approver intent={intent} />}
          </Callout>
          {terminal}
        </>
      );
    default:
      return (
        <Callout tone="warning">
          <ReasonText reason={reason} />
        </Callout>
      );
  }
}

const barred = {
  requester: "It needs a second person: someone else must approve your request.",
  patch_author:
    "It needs a second person: you wrote a patch that it applies, so someone else must approve it.",
};

/** Says whether the user may approve, and if not, why. */
function Approver({ intent: { may, barred_as, second_approval, expand } }: { intent: Intent }) {
  const lifted = second_approval && expand?.cluster?.require_second_approval === false;
  return (
    <>
      {may.approve && "Review the plan below. Your approval holds for this plan only."}
      {barred_as && barred[barred_as]}
      {lifted && " Second approval was on while this request waited, and still binds it."}
    </>
  );
}

function RunCommand({ intent: { id, kind }, reason: { secrets_dir } }: ReasonProps) {
  const flags = secrets_dir ? " --secrets-dir ~/talos-secrets" : "";
  return (
    <>
      <Copyable
        noun="the run command"
        text={`talos-manager run ${id} --server ${location.origin}${flags}`}
      />
      <p className="muted">
        It needs an operator's <Link href="/account">API token</Link>, stored by{" "}
        <code>talos-manager login</code>.{" "}
        {kind === "create_cluster" ? (
          "The cluster's secrets are written to that directory and nowhere else: back it up."
        ) : (
          <>
            It takes the cluster's admin talosconfig from <code>--talosconfig</code>,{" "}
            <code>$TALOSCONFIG</code> or <code>~/.talos/config</code>.{" "}
            {secrets_dir && "If this cluster's secrets are in another directory, name that one."}
          </>
        )}{" "}
        It shows the plan and asks before it changes anything.
      </p>
    </>
  );
}
