import type { KeyboardEvent } from "react";

/** Which rows of a table are selected. They may be on other pages too. */
export interface Selection<Row> {
  has: (row: Row) => boolean;
  set: (rows: Row[], selected: boolean) => void;
  nameOf: (row: Row) => string;
}

interface RowCheckProps<Row> {
  selection: Selection<Row>;
  rows: Row[];
  /** The row's place; -1 is the header, which stands for all. */
  index: number;
  /** The row that was clicked last, from which a click with Shift selects. */
  anchor: { current?: Row & { id: string } };
}

/** A row's checkbox. The arrow keys move between rows, and with Shift select them. */
export function RowCheck<Row extends { id: string }>(props: RowCheckProps<Row>) {
  const { selection, rows, index, anchor } = props;
  const row = rows[index];
  const checked = row ? selection.has(row) : rows.every(selection.has);
  const between = (other: number) =>
    rows.slice(Math.max(0, Math.min(index, other)), Math.max(index, other) + 1);

  function toggle(shift: boolean) {
    const from = shift ? rows.findIndex(({ id }) => id === anchor.current?.id) : -1;
    selection.set(row ? between(from < 0 ? index : from) : rows, !checked);
    anchor.current = row;
  }

  function move(event: KeyboardEvent<HTMLInputElement>) {
    if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
    event.preventDefault();
    const next = index + (event.key === "ArrowDown" ? 1 : -1);
    const table = event.currentTarget.closest("table");
    table?.querySelectorAll<HTMLElement>(".row-check")[next + 1]?.focus();
    if (event.shiftKey) selection.set(between(next), true);
  }

  return (
    <input
      type="checkbox"
      className="row-check"
      aria-label={row ? `Select ${selection.nameOf(row)}` : "Select this page"}
      checked={checked}
      ref={(input) => {
        if (input) input.indeterminate = !row && !checked && rows.some(selection.has);
      }}
      onChange={({ nativeEvent }) =>
        toggle(nativeEvent instanceof MouseEvent && nativeEvent.shiftKey)
      }
      onKeyDown={move}
    />
  );
}
