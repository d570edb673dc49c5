import "./Copyable.css";
import { Copy } from "lucide-react";
import { useRef } from "react";
import { Button } from "./Button";
import { toast } from "./Toast";

/** A command or secret with a button that copies it. The noun names it: "the command". */
export function Copyable({ noun, text }: { noun: string; text: string }) {
  const code = useRef<HTMLElement>(null);

  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      toast(`Copied ${noun}.`);
    } catch {
      // Pages served over plain HTTP have no clipboard.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      toast(`Selected ${noun}: press Ctrl-C or ⌘C to copy it.`, "info");
    }
  }

  return (
    <div className="copyable">
      <code ref={code}>{text}</code>
      <Button small icon={Copy} aria-label={`Copy ${noun}`} onClick={copy} />
    </div>
  );
}
