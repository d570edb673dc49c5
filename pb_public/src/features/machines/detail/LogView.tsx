import { Copy, Download, WrapText } from "lucide-react";
import { useDeferredValue, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { Log } from "@/api/types";
import { download } from "@/lib/download";
import { plural } from "@/lib/text";
import { Age } from "@/ui/Age";
import { Button } from "@/ui/Button";
import { Callout } from "@/ui/Status";
import { toast } from "@/ui/Toast";

async function copy(text: string) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied the lines shown.");
  } catch {
    // Pages served over plain HTTP have no clipboard.
    toast("The browser does not allow copying here. Download the log instead.", "bad");
  }
}

/** The lines that hold the filter, each split so that its odd parts are the matches. */
function matching(lines: string[], filter: string) {
  const pattern = new RegExp(`(${filter.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
  return lines
    .map((text, index) => ({
      text,
      number: index + 1,
      parts: filter ? text.split(pattern) : [text],
    }))
    .filter(({ parts }) => !filter || parts.length > 1);
}

function highlighted(parts: string[]) {
  // biome-ignore lint/suspicious/noArrayIndexKey: the parts of a line have only their position
  return parts.map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part));
}

/** A fetched log. Copy and Download take the lines that the filter shows. */
export function LogView({ log, source }: { log: Log; source: string }) {
  const [typed, setTyped] = useState("");
  const [wrap, setWrap] = useState(false);
  const filter = useDeferredValue(typed);
  const shown = useMemo(() => matching(log.lines ?? [], filter), [log, filter]);
  const total = log.lines?.length ?? 0;
  const text = () => shown.map((line) => `${line.text}\n`).join("");

  // The newest lines are the last.
  const output = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (shown.length > 0) output.current?.scrollTo({ top: output.current.scrollHeight });
  }, [shown]);

  return (
    <>
      {log.truncated && (
        <Callout tone="warning">
          The stream was cut off, so the newest lines may be missing.
        </Callout>
      )}
      <div className="log card">
        <div className="log-tools row">
          <input
            className="control"
            type="search"
            aria-label="Filter lines"
            placeholder="Filter lines"
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
          />
          <Button small icon={WrapText} aria-pressed={wrap} onClick={() => setWrap(!wrap)}>
            Wrap
          </Button>
          <Button small icon={Copy} onClick={() => copy(text())}>
            Copy
          </Button>
          <Button
            small
            icon={Download}
            onClick={() =>
              download(`${source}-${log.service}.log`, new Blob([text()], { type: "text/plain" }))
            }
          >
            Download
          </Button>
        </div>
        <section
          className="log-lines mono"
          aria-label="Log lines"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
          tabIndex={0}
          data-wrap={wrap}
          ref={output}
        >
          {shown.map(({ number, parts }) => (
            <div key={number} data-line={number}>
              {highlighted(parts)}
            </div>
          ))}
          {shown.length === 0 && (
            <p className="muted">{total ? "No line matches the filter." : "The log is empty."}</p>
          )}
        </section>
        <p className="log-footer muted">
          <span role="status">
            {filter && `${shown.length.toLocaleString("en")} of `}
            {plural(total, "line")} of {log.service}
          </span>
          <span>
            Fetched <Age time={log.fetched_at} />
          </span>
        </p>
      </div>
    </>
  );
}
