import "./Button.css";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

interface ButtonProps extends ComponentProps<"button"> {
  variant?: "default" | "primary" | "danger" | "ghost";
  small?: boolean;
  /** A button with an icon and no children needs an aria-label. */
  icon?: LucideIcon;
  /** Shows a spinner and ignores clicks. Unlike `disabled`, it keeps the keyboard's focus. */
  busy?: boolean;
}

export function Button(props: ButtonProps) {
  const { variant, small, icon: Icon, busy, onClick, children, ...rest } = props;
  return (
    <button
      type="button"
      className="button"
      data-variant={variant}
      data-small={small}
      data-icon-only={children ? undefined : true}
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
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
