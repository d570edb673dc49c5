import "./Table.css";
import { ChevronLeft, ChevronRight } from "lucide-react";
import { useEffect } from "react";
import { plural } from "@/lib/text";
import { Button } from "./Button";

interface PagerProps {
  /** A PocketBase list result can be passed as it is. */
  list: { page: number; perPage: number; totalItems: number };
  /** What is listed, in the singular. */
  noun: string;
  onPage: (page: number) => void;
}

export function Pager({ list: { page, perPage, totalItems }, noun, onPage }: PagerProps) {
  const last = Math.max(1, Math.ceil(totalItems / perPage));

  // An old link, or deleting the last row of the last page, leads past the end.
  const pastEnd = page > last;
  // biome-ignore lint/correctness/useExhaustiveDependencies: onPage is new on every render, and the list stays past the end until the next one has loaded
  useEffect(() => {
    if (pastEnd) onPage(last);
  }, [pastEnd, last]);

  const range = `${(page - 1) * perPage + 1}–${Math.min(page * perPage, totalItems)} of `;
  return (
    <div className="pager">
      <span className="muted" aria-live="polite">
        {last > 1 && range}
        {plural(totalItems, noun)}
      </span>
      {last > 1 && (
        <div className="row">
          <Button small icon={ChevronLeft} disabled={page <= 1} onClick={() => onPage(page - 1)}>
            Previous
          </Button>
          <Button small disabled={page >= last} onClick={() => onPage(page + 1)}>
            Next <ChevronRight />
          </Button>
        </div>
      )}
    </div>
  );
}
