import "./Status.css";
import {
  CircleCheck,
  CircleMinus,
  CircleX,
  Info,
  type LucideIcon,
  TriangleAlert,
} from "lucide-react";
import type { ReactNode } from "react";

export type Tone = "neutral" | "info" | "good" | "warning" | "bad";

export const toneIcons: Record<Tone, LucideIcon> = {
  neutral: CircleMinus,
  info: Info,
  good: CircleCheck,
  warning: TriangleAlert,
  bad: CircleX,
};

export interface StatusProps {
  tone: Tone;
  label: string;
  /** Replaces the tone's own icon. */
  icon?: LucideIcon;
  /** Explains the word on hover. */
  hint?: string;
}

/** A state as icon, word and colour, so that it never rests on colour alone. */
export function Status({ tone, label, icon: Icon = toneIcons[tone], hint }: StatusProps) {
  return (
    <span className="status" data-tone={tone} title={hint}>
      <Icon />
      {label}
    </span>
  );
}

/** A small label beside a name. */
export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

/** A message set off from the content around it. A bad one is announced. */
export function Callout({ tone, children }: { tone: Tone; children: ReactNode }) {
  const Icon = toneIcons[tone];
  return (
    <div className="callout" data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
      <Icon />
      <div>{children}</div>
    </div>
  );
}

/** Stands for a value that is not known or does not apply. */
export function NoValue() {
  return <span className="muted">–</span>;
}
