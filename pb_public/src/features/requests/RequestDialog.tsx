import "./requests.css";
import type { ComponentProps, ReactNode } from "react";
import { useLocation } from "wouter";
import { fieldErrors } from "@/api/errors";
import { fileIntent, type IntentParams, type IntentRequest } from "@/api/intents";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit } from "@/ui/Form";
import { toastError } from "@/ui/Toast";

interface RequestDialogProps extends ComponentProps<typeof Dialog> {
  action: string;
  danger?: boolean;
  disabled?: boolean;
  request: (values: FormValues) => IntentRequest | Promise<IntentRequest>;
  /** Undoes what `request` prepared, when the server refuses the intent. */
  onRefused?: () => Promise<void>;
}

/** A form that files an intent, and then opens the intent's page. */
export function RequestDialog(props: RequestDialogProps) {
  const { action, danger, disabled, request, onRefused, children, ...dialog } = props;
  const close = useCloseDialog();
  const [, navigate] = useLocation();

  async function file(values: FormValues) {
    const { id } = await fileIntent(await request(values)).catch(async (error) => {
      await onRefused?.().catch(toastError);
      // The server blames the intent's fields, such as params, which mean nothing in this form.
      const reasons = Object.values(fieldErrors(error));
      throw reasons.length > 0 ? new Error(reasons.join(" ")) : error;
    });
    close();
    navigate(`/intents/${id}`);
  }

  return (
    <Dialog description="No node changes until the plan for this is approved." {...dialog}>
      <Form onSubmit={file}>
        {children}
        <DialogActions>
          <Submit variant={danger ? "danger" : "primary"} disabled={disabled}>
            {action}
          </Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

/** Folds away the fields that most requests leave empty. */
export function MoreOptions({ children }: { children: ReactNode }) {
  return (
    <details className="request-more">
      <summary>More options</summary>
      <div className="stack">{children}</div>
    </details>
  );
}

const isEmpty = (value: unknown) =>
  !value || (typeof value === "object" && Object.keys(value).length === 0);

/** Leaves out what was not filled in or ticked, so that the runner's defaults apply. */
export function given(params: IntentParams): IntentParams {
  return Object.fromEntries(Object.entries(params).filter(([, value]) => !isEmpty(value)));
}
