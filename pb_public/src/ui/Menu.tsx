import "./Menu.css";
import { Ellipsis, type LucideIcon } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import { type ReactElement, type ReactNode, useRef } from "react";
import { Button } from "./Button";

export interface MenuItem {
  label: string;
  icon: LucideIcon;
  onSelect: () => void;
  danger?: boolean;
}

interface MenuProps {
  /** Names the trigger for screen readers: "Actions for lab". */
  label: string;
  /** `false` stands for an action that is not permitted, and is left out. */
  items: (MenuItem | false)[];
  /** Replaces the three dots. */
  trigger?: ReactElement;
  heading?: ReactNode;
}

export function Menu({ label, items, trigger, heading }: MenuProps) {
  const button = useRef<HTMLButtonElement>(null);
  const chosen = useRef<MenuItem>(null);
  const offered = items.filter((item) => item !== false);
  if (offered.length === 0) return null;

  // Acting once the menu has closed lets a dialog return the focus to the trigger.
  function act(event: Event) {
    if (!chosen.current) return;
    event.preventDefault();
    button.current?.focus();
    chosen.current.onSelect();
    chosen.current = null;
  }

  return (
    // A modal menu injects a style element, which the Content-Security-Policy forbids.
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild ref={button} aria-label={label}>
        {trigger ?? <Button variant="ghost" small icon={Ellipsis} />}
      </DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content className="menu" align="end" sideOffset={4} onCloseAutoFocus={act}>
          {heading && <DropdownMenu.Label className="menu-heading">{heading}</DropdownMenu.Label>}
          {offered.map((item, index) => (
            <DropdownMenu.Item
              // biome-ignore lint/suspicious/noArrayIndexKey: labels may repeat, and items hold no state
              key={index}
              className="menu-item"
              data-tone={item.danger ? "bad" : "neutral"}
              onSelect={() => {
                chosen.current = item;
              }}
            >
              <item.icon />
              {item.label}
            </DropdownMenu.Item>
          ))}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}
