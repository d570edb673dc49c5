import { FacetMenu, FilterChips } from "@/ui/Filters";
import "./machines.css";
import { Cpu, Search } from "lucide-react";
import type { ListParams } from "@/lib/useListParams";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { MAX_SEARCH, partFacets, useFacets } from "./filters";
import { PartFilters } from "./PartFilters";

/** The search field, a menu for each facet, and a removable chip for each filter in force. */
export function MachineFilters({ params }: { params: ListParams }) {
  const facets = useFacets();
  const open = useOpenDialog();
  return (
    <search className="filters">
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
      <FilterChips facets={[...facets, ...partFacets]} params={params} />
    </search>
  );
}
