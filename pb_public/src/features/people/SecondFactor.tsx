import { useMutation, useQuery } from "@tanstack/react-query";
import { route } from "@/api/client";
import { userName } from "@/api/people";
import { saveRecord } from "@/api/records";
import { turnOnSecondFactor, useUser } from "@/api/session";
import type { Reply, User } from "@/api/types";
import { Button } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { Dialog, DialogActions, useCloseDialog, useOpenDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit } from "@/ui/Form";
import { Status } from "@/ui/Status";
import { toast, toastError } from "@/ui/Toast";
import { CodeField } from "./auth/CodeField";

/** Says whether the signed-in user has a second factor, and switches it. */
export function SecondFactor() {
  const user = useUser();
  const open = useOpenDialog();
  const available = useQuery({
    queryKey: ["second-factor"],
    queryFn: ({ signal }) => route<Reply<"getSecondFactor">>("/second-factor", { signal }),
  }).data?.available;
  const trial = useMutation({
    mutationFn: () => route<Reply<"mailTrialCode">>("/second-factor/code", { method: "POST" }),
    onSuccess: ({ otp_id }) => open(<TurnOn otpId={otp_id} />),
    onError: toastError,
  });

  const on = user.second_factor;
  return (
    <div className="row token-bar">
      <div>
        <Status tone={on ? "good" : "neutral"} label={on ? "On" : "Off"} />
        <p className="muted">
          With it, signing in with your password also takes a code that is mailed to you.
          {available === false &&
            " This server cannot send mail: an administrator sets that up in the dashboard."}
        </p>
      </div>
      {on && <Button onClick={() => open(<TurnOffSecondFactor user={user} />)}>Turn off</Button>}
      {!on && available && (
        <Button busy={trial.isPending} onClick={() => trial.mutate()}>
          Turn on
        </Button>
      )}
    </div>
  );
}

function TurnOn({ otpId }: { otpId: string }) {
  const close = useCloseDialog();

  async function confirm({ code = "" }: FormValues) {
    await turnOnSecondFactor(otpId, code);
    toast("Your second factor is on.");
    close();
  }

  return (
    <Dialog
      title="Turn on your second factor"
      description="The code shows that mail reaches you. This signs you out of every other browser."
    >
      <Form onSubmit={confirm}>
        <CodeField email={useUser().email} />
        <DialogActions>
          <Submit>Turn on</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

export function TurnOffSecondFactor({ user }: { user: User }) {
  return (
    <Confirm
      title={`Turn off the second factor of ${userName(user)}?`}
      consequences={[
        "The password alone is then enough to sign in.",
        "It can be turned on again from the account's own page.",
      ]}
      action="Turn off"
      done="The second factor is off."
      onConfirm={() => saveRecord("users", user.id, { second_factor: false })}
    />
  );
}
