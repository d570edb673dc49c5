import { useLocation } from "wouter";
import { canRequest } from "@/api/access";
import { refresh, route } from "@/api/client";
import { fieldErrors, InvalidFields } from "@/api/errors";
import type { Blocker, Choice, Intent, IntentParams, Notice } from "@/api/types";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions, useCloseDialog, useOpenDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { moveToParamField } from "./request/paramErrors";

/** Whether the user can cancel the intent at once, and request another. */
export function mayRequestAgain({ may, state, expand }: Intent): boolean {
  return may.cancel && state !== "running" && canRequest(expand?.cluster?.access ?? "");
}

/** A warning or a blocker. */
type Risk = Partial<Notice> & Pick<Notice, "message">;

interface AcceptRiskProps {
  intent: Intent;
  risk: Risk;
  /** All the warnings or blockers. Accepting a code accepts every one with that code. */
  all: Risk[];
}

/** Offers to request the intent again, accepting a danger. */
export function AcceptRisk({ intent, risk: { code, acceptable, accepted }, all }: AcceptRiskProps) {
  const open = useOpenDialog();
  if (!code || !acceptable || accepted || !mayRequestAgain(intent)) return null;

  const message = all.flatMap((each) => (each.code === code ? each.message : [])).join("\n");
  const accept = [intent.params?.accept ?? [], code].flat();
  const dialog = (
    <RequestAgain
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

/** Replaces the intent with one that has these params. If that is refused, the old one stays. */
function requestAgain({ id }: Intent, params: IntentParams) {
  return route<Intent>(`/intents/${id}/answer`, { method: "POST", body: { params } }).finally(() =>
    refresh(["intents", "machines"]),
  );
}

export function RequestAgain({
  intent,
  blocker: { param = "", message },
  answered,
  choice,
}: RefileProps) {
  const close = useCloseDialog();
  const [, navigate] = useLocation();

  async function send({ answer = "" }: FormValues) {
    const { id } = await requestAgain(intent, answered(choice?.value ?? answer)).catch((error) => {
      // The other params were accepted before, so the answer is at fault.
      const reasons = fieldErrors(moveToParamField(error, { [param]: answer }));
      const reason = reasons[param] ?? reasons.params;
      throw reason ? new InvalidFields({ answer: reason }) : error;
    });
    close();
    navigate(`/intents/${id}`);
  }

  return (
    <Dialog
      title="Request it again with this answer?"
      description="An intent cannot be edited, so a new one takes its place. If that is refused, this one stays."
    >
      <Form onSubmit={send}>
        <p className="intent-reasons">{message}</p>
        {choice ? (
          <p>
            <strong>{choice.label || choice.value}</strong>
          </p>
        ) : (
          <TextField label="Answer" name="answer" mono hint={`Sets the parameter ${param}.`} />
        )}
        <DialogActions>
          <Submit>Request again</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
