import "./Filters.css";
import { ChevronDown, Circle, CircleDot, X } from "lucide-react";
import type { ListParams } from "@/lib/useListParams";
import { Button, TextButton } from "./Button";
import { Menu } from "./Menu";

/** One way to narrow a list. */
export interface Facet {
  /** The URL parameter. */
  name: string;
  label: string;
  choices: { id: string; name: string }[];
}

/** A facet's choices, from a table of labels by value. */
export function choicesOf(table: Record<string, { label: string }>): Facet["choices"] {
  return Object.entries(table).map(([id, { label }]) => ({ id, name: label }));
}

export function FacetMenu({ facet, params }: { facet: Facet; params: ListParams }) {
  return (
    <Menu
      label={`Filter by ${facet.label.toLowerCase()}`}
      trigger={
        <Button small>
          {facet.label} <ChevronDown />
        </Button>
      }
      items={facet.choices.map(({ id, name }) => ({
        label: name,
        icon: params.get(facet.name) === id ? CircleDot : Circle,
        onSelect: () => params.set(facet.name, id),
      }))}
    />
  );
}

/** A removable chip for each filter in force. */
export function FilterChips({ facets, params }: { facets: Facet[]; params: ListParams }) {
  const chips = [{ name: "q", label: "Search", choices: [] }, ...facets].filter(({ name }) =>
    params.get(name),
  );
  if (chips.length === 0) return null;

  // The pressed button disappears, so the focus moves to the page instead of being lost.
  const keepFocus = () => document.querySelector("main")?.focus({ preventScroll: true });
  return (
    <div className="row">
      {chips.map(({ name, label, choices }) => {
        const value = params.get(name);
        const text = `${label}: ${choices.find(({ id }) => id === value)?.name ?? value}`;
        return (
          <button
            key={name}
            type="button"
            className="filter-chip"
            data-tone="info"
            aria-label={`Remove ${text}`}
            onClick={() => {
              params.set(name, "");
              keepFocus();
            }}
          >
            {text} <X />
          </button>
        );
      })}
      <TextButton
        onClick={() => {
          params.clear();
          keepFocus();
        }}
      >
        Clear filters
      </TextButton>
    </div>
  );
}
