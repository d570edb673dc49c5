import "./Toast.css";
import { X } from "lucide-react";
import { useSyncExternalStore } from "react";
import { errorMessage } from "@/api/errors";
import { Button } from "./Button";
import { type Tone, toneIcons } from "./Status";

interface Message {
  id: number;
  text: string;
  tone: Tone;
}

let messages: Message[] = [];
let lastId = 0;
const listeners = new Set<() => void>();

function publish(next: Message[]) {
  messages = next;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function dismiss(id: number) {
  publish(messages.filter((message) => message.id !== id));
}

/** Says briefly that something was done. */
export function toast(text: string, tone: Tone = "good"): void {
  const id = ++lastId;
  publish([...messages.slice(-2), { id, text, tone }]);
  setTimeout(() => dismiss(id), tone === "bad" ? 12_000 : 4000);
}

/** Reports the failure of an action that has no form to show it in. */
export function toastError(error: unknown): void {
  toast(errorMessage(error), "bad");
}

export function Toasts() {
  return (
    <section className="toasts" aria-label="Notifications" aria-live="polite">
      {useSyncExternalStore(subscribe, () => messages).map(({ id, text, tone }) => {
        const Icon = toneIcons[tone];
        return (
          <div key={id} className="toast" data-tone={tone}>
            <Icon />
            <p>{text}</p>
            <Button variant="ghost" small icon={X} aria-label="Hide" onClick={() => dismiss(id)} />
          </div>
        );
      })}
    </section>
  );
}
