import { useMutation } from "@tanstack/react-query";
import { Ban, Check, Pause, Play, RotateCw } from "lucide-react";
import { decide } from "@/api/intents";
import type { Intent } from "@/api/types";
import { Button } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { useOpenDialog } from "@/ui/Dialog";
import { toast, toastError } from "@/ui/Toast";
import { useAlsoCancelled } from "./Dependencies";
import { intentTitle, kindOf } from "./kinds";
import { isAbandoned, isBlocked } from "./states";

interface IntentProps {
  intent: Intent;
}

/** The decisions that the server says the user may make. */
export function IntentActions({ intent }: IntentProps) {
  const open = useOpenDialog();
  const { id, may, plan } = intent;
  const paused = intent.state === "paused";
  const pause = useMutation({
    mutationFn: () => decide(id, "pause"),
    onSuccess: (now) =>
      toast(
        isAbandoned(now)
          ? "No runner holds it. The next one will pause it."
          : "Asked the runner to pause.",
      ),
    onError: toastError,
  });
  const retry = useMutation({
    mutationFn: () => decide(id, "retry"),
    onSuccess: (now) => toast(now.waiting_reason?.message ?? "A runner continues it."),
    onError: toastError,
  });

  return (
    <>
      {may.cancel && intent.stop !== "cancelled" && (
        <Button icon={Ban} onClick={() => open(<CancelIntent intent={intent} />)}>
          Cancel
        </Button>
      )}
      {may.pause && (
        <Button icon={Pause} busy={pause.isPending} onClick={() => pause.mutate()}>
          Pause
        </Button>
      )}
      {may.retry && (
        <Button
          variant="primary"
          icon={paused ? Play : RotateCw}
          busy={retry.isPending}
          onClick={() => retry.mutate()}
        >
          {paused ? "Continue" : "Retry"}
        </Button>
      )}
      {may.approve && plan && !isBlocked(intent) && <Approve intent={intent} hash={plan.hash} />}
    </>
  );
}

/** Approves the plan on screen. The server refuses if there is another by now. */
function Approve({ intent, hash }: IntentProps & { hash: string }) {
  const open = useOpenDialog();
  const { destroys } = kindOf(intent.kind);
  const send = () => decide(intent.id, "approve", { hash });
  const approve = useMutation({
    mutationFn: send,
    onSuccess: () => toast("Approved."),
    onError: toastError,
  });

  const confirmation = destroys && (
    <Confirm
      title={`${intentTitle(intent)}?`}
      consequences={[destroys, "A runner may start at once."]}
      closeLabel="Not now"
      action="Approve"
      done="Approved."
      onConfirm={send}
    />
  );
  return (
    <Button
      variant="primary"
      icon={Check}
      busy={approve.isPending}
      onClick={() => (confirmation ? open(confirmation) : approve.mutate())}
    >
      Approve
    </Button>
  );
}

function CancelIntent({ intent }: IntentProps) {
  const abandoned = isAbandoned(intent);
  const running = intent.state === "running" && !abandoned;
  const { ifCancelled } = kindOf(intent.kind);
  const alsoCancelled = useAlsoCancelled(intent);
  const consequences = intent.started
    ? [
        ...(running ? ["The runner stops as soon as that leaves no node half done."] : []),
        ...(abandoned
          ? ["No runner holds it, so it ends at once. A node may be left cordoned or half done."]
          : []),
        "What it has already done to nodes is not undone.",
        ...(ifCancelled ? [ifCancelled] : []),
      ]
    : ["No node has been changed, and its machines go back to the status that they had."];
  return (
    <Confirm
      title={`Cancel “${intentTitle(intent)}”?`}
      consequences={[
        ...consequences,
        ...(alsoCancelled ? [alsoCancelled] : []),
        "A cancelled intent cannot be retried.",
      ]}
      closeLabel="Keep it"
      action="Cancel intent"
      done={running ? "Asked the runner to stop." : "Cancelled."}
      onConfirm={() => decide(intent.id, "cancel")}
    />
  );
}
