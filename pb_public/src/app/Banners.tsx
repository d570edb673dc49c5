import type { ReactNode } from "react";
import { useServerInfo, useServerStatus } from "@/api/session";
import { type Tone, toneIcons } from "@/ui/Status";

export function Banner(props: { tone: Tone; label: string; children: ReactNode }) {
  const Icon = toneIcons[props.tone];
  return (
    <section className="banner" data-tone={props.tone} aria-label={props.label} aria-live="polite">
      <Icon />
      <p>{props.children}</p>
    </section>
  );
}

export function NoticeBanner() {
  const notice = useServerInfo().data?.notice;
  if (!notice) return null;
  return (
    <Banner tone="info" label="Notice">
      {notice}
    </Banner>
  );
}

export function KeyErrorBanner() {
  const keyError = useServerStatus().data?.key_error;
  if (!keyError) return null;
  return (
    <Banner tone="bad" label="Key error">
      <strong>Stored secrets cannot be opened.</strong> {keyError}
    </Banner>
  );
}
