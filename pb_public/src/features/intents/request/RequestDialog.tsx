import "./requests.css";
import { type ComponentProps, type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { refresh } from "@/api/client";
import { Creation } from "@/api/creating";
import { wasRefused } from "@/api/errors";
import type { Intent, IntentKind, IntentParams, ParamsOf } from "@/api/types";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit } from "@/ui/Form";
import { toast, toastError } from "@/ui/Toast";
import { moveToParamField } from "./paramErrors";

type IntentRequest = ReturnType<typeof intentRequest>;

interface RequestDialogProps extends ComponentProps<typeof Dialog> {
  action: string;
  danger?: boolean;
  disabled?: boolean;
  request: (values: FormValues) => IntentRequest | Promise<IntentRequest>;
  /** Undoes what `request` prepared, when the server refuses the intent. */
  onRefused?: () => Promise<void>;
}

/** An earlier try created the intent with other values. It cannot be edited, so it stays. */
async function keepEarlier(intent: Intent) {
  toast(
    "Your earlier try had arrived, and this is that request. To have what you changed since, cancel it and request again.",
    "bad",
  );
  return intent;
}

/** A form that creates an intent, and then opens the intent's page. */
export function RequestDialog(props: RequestDialogProps) {
  const { action, danger, disabled, request, onRefused, children, ...dialog } = props;
  const close = useCloseDialog();
  const [, navigate] = useLocation();
  const [creation] = useState(() => new Creation("intents"));

  async function create(values: FormValues) {
    const wanted = await request(values);
    const { id } = await creation.save({ ...wanted }, keepEarlier).catch(async (error) => {
      // Without an answer the intent may exist, and the next try finds out.
      if (wasRefused(error)) await onRefused?.().catch(toastError);
      throw moveToParamField(error, values);
    });
    void refresh(["intents", "machines"]);
    close();
    navigate(`/intents/${id}`);
  }

  return (
    <Dialog description="No node changes until the plan for this is approved." {...dialog}>
      <Form onSubmit={create}>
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
export function withoutEmpty(params: object): IntentParams {
  return Object.fromEntries(Object.entries(params).filter(([, value]) => !isEmpty(value)));
}

/** The body that creates an intent. The compiler holds its params to those of its kind. */
export function intentRequest<Kind extends IntentKind>(
  kind: Kind,
  { cluster, machine }: { cluster: string; machine?: string },
  params: Partial<ParamsOf<Kind>>,
) {
  return { kind, cluster, machine, params: withoutEmpty(params) };
}
