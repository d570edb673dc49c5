import "./palette.css";
import { Search } from "lucide-react";
import { useEffect } from "react";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import type { Destination } from "./destinations";
import { Palette } from "./Palette";
import { useRecordVisits } from "./recents";

const modifier = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

function isTyping({ target }: KeyboardEvent): boolean {
  return target instanceof Element && target.matches("input, textarea, select");
}

/** Opens the palette, as Ctrl-K does. "/" goes to the page's own search field if it has one. */
export function PaletteButton({ pages }: { pages: Destination[] }) {
  const open = useOpenDialog();
  const show = () => open(<Palette pages={pages} />);
  useRecordVisits();

  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      const held = event.ctrlKey || event.metaKey;
      const slash = event.key === "/" && !held && !isTyping(event);
      if (!slash && !(held && event.key.toLowerCase() === "k")) return;
      event.preventDefault();
      // Leaving the page would throw away a half-filled form.
      if (document.querySelector(".dialog")) return;
      const field = slash && document.querySelector<HTMLElement>("main input[type=search]");
      if (field) field.focus();
      else show();
    }
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  });

  return (
    <Button variant="ghost" icon={Search} aria-keyshortcuts="Control+K Meta+K" onClick={show}>
      <span className="palette-label">Search</span>
      <kbd className="palette-key" aria-hidden>
        {modifier} K
      </kbd>
    </Button>
  );
}
