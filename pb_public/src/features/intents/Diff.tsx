import { ChevronRight } from "lucide-react";
import type { PlanDiff } from "@/api/types";
import { Badge, type Tone } from "@/ui/Status";

const reboots: Record<Exclude<PlanDiff["reboot"], "">, { label: string; tone: Tone }> = {
  yes: { label: "Needs a reboot", tone: "warning" },
  no: { label: "No reboot", tone: "good" },
  unknown: { label: "May need a reboot", tone: "warning" },
};

/** By the first character of a line. */
const tones: Record<string, Tone> = { "+": "good", "-": "bad", "@": "info" };

/** The lines of a unified diff, less the two that name its sides. */
function linesOf(text: string): string[] {
  const body = text.replace(/^--- .*\n\+\+\+ .*\n/, "").trimEnd();
  return body ? body.split("\n") : [];
}

/** One node's config change, in colour. */
export function Diff({ diff, name, open }: { diff: PlanDiff; name: string; open: boolean }) {
  const lines = linesOf(diff.text);
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
  const reboot = diff.reboot && reboots[diff.reboot];
  return (
    <details className="intent-diff card" open={open}>
      <summary>
        <ChevronRight />
        <strong>{name}</strong>
        <span className="muted">{diff.against && `against ${diff.against}`}</span>
        <span className="mono muted">
          +{count("+")} −{count("-")}
        </span>
        {reboot && <Badge tone={reboot.tone}>{reboot.label}</Badge>}
      </summary>
      <pre className="mono">
        {lines.map((line, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: lines repeat, and never move
          <span key={index} data-tone={tones[line.charAt(0)]}>
            {line}
            {"\n"}
          </span>
        ))}
        {lines.length === 0 && <span className="muted">No difference.</span>}
      </pre>
    </details>
  );
}
