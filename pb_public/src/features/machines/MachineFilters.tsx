import "./machines.css";
import { ChevronDown, Circle, CircleDot, Cpu, Search, X } from "lucide-react";
import type { ListParams } from "@/lib/useListParams";
import { Button, TextButton } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { type Facet, MAX_SEARCH, partFacets, useFacets } from "./filters";
import { PartFilters } from "./PartFilters";

/** The search field, a menu for each facet, and a removable chip for each filter in force. */
export function MachineFilters({ params }: { params: ListParams }) {
  const facets = useFacets();
  const open = useOpenDialog();
  return (
    <search className="machine-filters">
      <div className="row">
        <div className="machine-search">
          <Search />
          <input
            type="search"
            className="control"
            aria-label="Search machines"
            aria-keyshortcuts="/"
            placeholder="Name, address, MAC, serial, label, note, hardware"
            maxLength={MAX_SEARCH}
            value={params.get("q")}
            onChange={(event) => params.set("q", event.target.value)}
          />
        </div>
        {facets.map((facet) => (
          <FacetMenu key={facet.name} facet={facet} params={params} />
        ))}
        <Button
          small
          icon={Cpu}
          aria-label="Filter by hardware and software"
          onClick={() => open(<PartFilters params={params} />)}
        >
          Parts
        </Button>
      </div>
      <Chips facets={[...facets, ...partFacets]} params={params} />
    </search>
  );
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

export function Chips({ facets, params }: { facets: Facet[]; params: ListParams }) {
  const chips = [{ name: "q", label: "Search", choices: [] }, ...facets].filter(({ name }) =>
    params.get(name),
  );
  if (chips.length === 0) return null;

  // The button that was pressed goes away, and must not take the keyboard's place with it.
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
            className="machine-chip"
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
