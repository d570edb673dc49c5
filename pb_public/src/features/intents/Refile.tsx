import { useRef } from "react";
import { canEdit } from "@/api/access";
import { collection } from "@/api/client";
import {
  type Blocker,
  type Choice,
  decide,
  type Intent,
  type IntentParams,
  type Notice,
} from "@/api/intents";
import { where } from "@/api/records";
import { RequestDialog } from "@/features/requests/RequestDialog";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { TextField } from "@/ui/Form";
import { Callout } from "@/ui/Status";
import { useCancelledAlong } from "./Sequence";

/** Whether the user can cancel the intent at once, and request another. */
export function mayRefile({ may, state, expand }: Intent): boolean {
  return may.cancel && state !== "running" && canEdit(expand?.cluster?.access ?? "");
}

interface AcceptRiskProps {
  intent: Intent;
  risk: Notice;
  /** Accepting a code accepts each of these that has it. */
  all: Notice[];
}

/** Offers to request the intent again, accepting a danger. */
export function AcceptRisk({ intent, risk: { code, acceptable, accepted }, all }: AcceptRiskProps) {
  const open = useOpenDialog();
  if (!code || !acceptable || accepted || !mayRefile(intent)) return null;

  const message = all.flatMap((each) => (each.code === code ? each.message : [])).join("\n");
  const accept = [intent.params?.accept ?? [], code].flat();
  const dialog = (
    <Refile
      intent={intent}
      blocker={{ message }}
      answered={() => ({ ...intent.params, accept })}
      choice={{ value: code, label: `Accept ${code}. Whoever approves will see that.` }}
    />
  );
  return (
    <div className="intent-choices">
      <Button small onClick={() => open(dialog)}>
        Accept this risk
      </Button>
    </div>
  );
}

interface RefileProps {
  intent: Intent;
  blocker: Blocker;
  answered: (text: string) => IntentParams;
  /** Without one, the answer is typed. */
  choice?: Choice;
}

/** The server keeps the patch of an assignment as the machine's, and deletes it on cancelling. */
async function ownPatch({ kind, machine }: Intent): Promise<IntentParams> {
  if (kind !== "add_node") return {};
  const filter = where("machine = {:machine} && name = 'own'", { machine });
  const [patch] = await collection("patches").getFullList({ filter });
  return patch ? { patch: patch.body } : {};
}

export function Refile({
  intent,
  blocker: { param = "", message },
  answered,
  choice,
}: RefileProps) {
  const { id, kind, cluster, machine } = intent;
  const along = useCancelledAlong(intent);
  // Set once it is cancelled. If the new request is refused, a second try must not cancel again.
  const carried = useRef<IntentParams>(undefined);

  async function request(answer = "") {
    if (!carried.current) {
      const patch = await ownPatch(intent);
      await decide(id, "cancel");
      carried.current = patch;
    }
    return { kind, cluster, machine, params: { ...answered(answer), ...carried.current } };
  }

  return (
    <RequestDialog
      title="Request it again with this answer?"
      description="An intent cannot be edited, so this one is cancelled and a new one takes its place."
      action="Request again"
      request={({ answer }) => request(choice?.value ?? answer)}
    >
      {along && <Callout tone="warning">{along}</Callout>}
      <p className="intent-reasons">{message}</p>
      {choice ? (
        <p>
          <strong>{choice.label || choice.value}</strong>
        </p>
      ) : (
        <TextField label="Answer" name="answer" mono hint={`Sets the parameter ${param}.`} />
      )}
    </RequestDialog>
  );
}
