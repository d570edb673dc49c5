import { TriangleAlert } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useLayoutEffect, useRef } from "react";
import { Link, useLocation } from "wouter";

/** How far below the header a section's top may be and still count as the one being read. */
const READING_LINE_PX = 80;

export interface PaneSection {
  /** The last part of the section's URL. */
  id: string;
  title: string;
  /** Shown beside the title. */
  aside?: ReactNode;
  /** Marks the section in the list. */
  failed?: boolean;
  content: ReactNode;
}

interface SectionPaneProps {
  base: string;
  /** The section that the URL names. */
  wanted?: string;
  header: ReactNode;
  sections: PaneSection[];
}

function elementOf(id: string) {
  return document.getElementById(`section-${id}`);
}

/** A fixed header over sections. Choosing a section scrolls to it, and scrolling updates the URL. */
export function SectionPane({ base, wanted, header, sections }: SectionPaneProps) {
  const [, navigate] = useLocation();
  const list = useRef<HTMLElement>(null);
  /** The section that the scroll position is known to agree with. */
  const shown = useRef<string>(undefined);
  const first = sections[0]?.id;
  const current = sections.find(({ id }) => id === wanted)?.id ?? first;

  const jump = (id?: string) => {
    shown.current = id;
    if (id && id !== first) elementOf(id)?.scrollIntoView();
    else scrollTo(0, 0);
  };

  const arrive = useEffectEvent((id?: string) => {
    if (shown.current !== id) jump(id);
    // On a phone the list is a strip that scrolls sideways.
    const link = list.current?.querySelector<HTMLElement>("[aria-current]");
    if (link) list.current?.scrollTo({ left: link.offsetLeft - 2 * link.offsetHeight });
  });
  useLayoutEffect(() => arrive(current), [current]);

  const follow = useEffectEvent(() => {
    const padding = Number.parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
    const passed = sections.filter(
      ({ id }) => (elementOf(id)?.getBoundingClientRect().top ?? 0) <= padding + READING_LINE_PX,
    );
    const reading = passed.at(-1)?.id ?? first;
    if (reading === shown.current) return;
    shown.current = reading;
    navigate(`${base}/${reading}`, { replace: true });
  });
  useEffect(() => {
    const onScroll = () => follow();
    addEventListener("scroll", onScroll, { passive: true });
    return () => removeEventListener("scroll", onScroll);
  }, []);

  return (
    <div className="machine-page">
      <div className="machine-header">{header}</div>
      <nav className="machine-nav" aria-label="Sections" ref={list}>
        {sections.map(({ id, title, failed }) => (
          <Link
            key={id}
            href={`${base}/${id}`}
            aria-current={id === current ? "location" : undefined}
            onClick={() => {
              // Others jump once the URL has changed, so that Back returns to where the reader was.
              if (id === current) jump(id);
              elementOf(id)?.focus({ preventScroll: true });
            }}
          >
            {title}
            {failed && <TriangleAlert role="img" aria-label="could not be read" />}
          </Link>
        ))}
      </nav>
      <div className="machine-pane">
        {sections.map(({ id, title, aside, content }) => (
          <section key={id} id={`section-${id}`} aria-label={title} tabIndex={-1}>
            <div className="machine-section-heading">
              <h2>{title}</h2>
              {aside}
            </div>
            {content}
          </section>
        ))}
      </div>
    </div>
  );
}
