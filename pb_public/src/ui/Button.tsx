import "./Button.css";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, MouseEvent } from "react";

interface ButtonProps extends ComponentProps<"button"> {
  variant?: "default" | "primary" | "danger" | "ghost";
  small?: boolean;
  /** A button with an icon and no children needs an aria-label. */
  icon?: LucideIcon;
  /**
   * Shows a spinner and ignores clicks. Unlike `disabled`, it keeps the keyboard's focus. A button that
   * can be busy takes a double click as one click.
   */
  busy?: boolean;
}

export function Button(props: ButtonProps) {
  const { variant, small, icon: Icon, busy, onClick, children, ...rest } = props;

  function click(event: MouseEvent<HTMLButtonElement>) {
    // A quick server has answered the first click of a double click before the second comes.
    if (busy || (busy === false && event.detail > 1)) event.preventDefault();
    else onClick?.(event);
  }

  return (
    <button
      type="button"
      className="button"
      data-variant={variant}
      data-small={small}
      data-icon-only={children ? undefined : true}
      aria-disabled={busy || undefined}
      onClick={click}
      {...rest}
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

/** A button that reads as a link, for opening a dialog from running text or a table cell. */
export function TextButton(props: ComponentProps<"button">) {
  return <button type="button" className="text-button" {...props} />;
}
