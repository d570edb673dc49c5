import type { ReactNode } from "react";
import { Dialog, DialogActions, useCloseDialog } from "./Dialog";
import { Form, Submit } from "./Form";
import { toast } from "./Toast";

interface ConfirmProps {
  /** Names the target: "Delete network lab?" */
  title: string;
  /** What will happen, a sentence each. */
  consequences: string[];
  action: string;
  /** Replaces "Cancel", where that would be ambiguous. */
  closeLabel?: string;
  /** The toast that follows success. */
  done: string;
  onConfirm: () => Promise<unknown>;
  disabled?: boolean;
  children?: ReactNode;
}

/** Asks before a destructive action. A refusal by the server is shown in place. */
export function Confirm(props: ConfirmProps) {
  const close = useCloseDialog();

  async function confirm() {
    await props.onConfirm();
    toast(props.done);
    close();
  }

  return (
    <Dialog title={props.title}>
      <Form onSubmit={confirm}>
        {props.children}
        <ul className="consequences">
          {props.consequences.map((consequence) => (
            <li key={consequence}>{consequence}</li>
          ))}
        </ul>
        <DialogActions closeLabel={props.closeLabel}>
          <Submit variant="danger" disabled={props.disabled}>
            {props.action}
          </Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
