import "./Dialog.css";
import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import {
  createContext,
  Fragment,
  type ReactElement,
  type ReactNode,
  use,
  useRef,
  useState,
} from "react";
import { Button } from "./Button";

const OpenContext = createContext<(dialog: ReactElement) => void>(() => {});
const CloseContext = createContext<() => void>(() => {});

/** Returns the function that shows a dialog, in place of any that is open. */
export function useOpenDialog() {
  return use(OpenContext);
}

/** Returns the function that closes the dialog around the caller. */
export function useCloseDialog() {
  return use(CloseContext);
}

/** Holds the open dialog above the page, so that it outlives the table row that opened it. */
export function DialogHost({ children }: { children: ReactNode }) {
  const [shown, setShown] = useState<{ key: number; dialog: ReactElement }>();
  const opened = useRef(0);

  const open = (dialog: ReactElement) => setShown({ key: ++opened.current, dialog });
  // A slow request may end after its dialog was dismissed: it must not close the next one.
  const close = () => setShown((current) => (current === shown ? undefined : current));

  return (
    <OpenContext value={open}>
      {children}
      <CloseContext value={close}>
        <Fragment key={shown?.key}>{shown?.dialog}</Fragment>
      </CloseContext>
    </OpenContext>
  );
}

interface DialogProps {
  title: string;
  description?: ReactNode;
  wide?: boolean;
  children: ReactNode;
}

/**
 * A modal dialog. Show it with useOpenDialog. Escape closes it and restores the focus, but
 * asks first if a form in it holds something unsaved.
 */
export function Dialog({ title, description, wide, children }: DialogProps) {
  const close = useCloseDialog();
  const [opener] = useState(document.activeElement);

  const content = useRef<HTMLDivElement>(null);
  // Set while it asks whether to discard the input, with where the focus was.
  const [asking, setAsking] = useState<{ from: Element | null }>();

  function keepEditing() {
    const target = asking?.from?.closest(".dialog") ? asking.from : content.current;
    if (target instanceof HTMLElement) target.focus({ preventScroll: true });
    setAsking(undefined);
  }

  function dismiss() {
    if (asking) keepEditing();
    else if (content.current?.querySelector("[data-unsaved]")) {
      setAsking({ from: document.activeElement });
    } else close();
  }

  function restoreFocus(event: Event) {
    event.preventDefault();
    if (document.querySelector(".dialog")) return;
    const target = opener?.isConnected ? opener : document.querySelector("main");
    if (target instanceof HTMLElement) target.focus({ preventScroll: true });
  }

  return (
    <Radix.Root open onOpenChange={dismiss}>
      <Radix.Portal>
        {/* Radix's own overlay injects a style element, which the Content-Security-Policy forbids. */}
        <div className="dialog-scrim">
          <Radix.Content
            ref={content}
            className="dialog"
            data-wide={wide}
            onCloseAutoFocus={restoreFocus}
            // A stray click must not throw away a half-filled form.
            onInteractOutside={(event) => event.preventDefault()}
            {...(description ? {} : { "aria-describedby": undefined })}
          >
            <div className="dialog-heading">
              <Radix.Title>{title}</Radix.Title>
              {description && (
                <Radix.Description className="muted">{description}</Radix.Description>
              )}
            </div>
            {children}
            {asking && (
              <div className="dialog-discard">
                <strong role="alert">Discard what you have entered?</strong>
                <Button autoFocus onClick={keepEditing}>
                  Keep editing
                </Button>
                <Button variant="danger" onClick={close}>
                  Discard
                </Button>
              </div>
            )}
            {/* Last, so that the focus starts on the first field. */}
            <div className="dialog-dismiss">
              <Button variant="ghost" small icon={X} aria-label="Dismiss" onClick={dismiss} />
            </div>
          </Radix.Content>
        </div>
      </Radix.Portal>
    </Radix.Root>
  );
}

/** The row of buttons that ends a dialog, starting with one that closes it. */
export function DialogActions(props: { closeLabel?: string; children?: ReactNode }) {
  const close = useCloseDialog();
  return (
    <div className="dialog-actions">
      {/* A double click in the previous dialog must not close this one, which may show a secret only once. */}
      <Button onClick={({ detail }) => detail < 2 && close()}>
        {props.closeLabel ?? "Cancel"}
      </Button>
      {props.children}
    </div>
  );
}
