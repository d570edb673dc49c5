import "./machines.css";
import { Search } from "lucide-react";
import { allOf, useAll, where } from "@/api/records";
import type { ListParams } from "@/lib/useListParams";
import { Button } from "@/ui/Button";
import { lifecycles } from "./display";

const searched = ["hostname", "address", "addresses", "macs", "serial", "uuid"];
const matched = ["network", "cluster", "lifecycle"];

/** The server-side filter for the parameters in the URL; "" if there are none. */
export function machineFilter(params: ListParams): string {
  const text = params.get("q").trim();
  return allOf(
    text && where(searched.map((field) => `${field} ~ {:text}`).join(" || "), { text }),
    ...matched.map((field) => {
      const value = params.get(field);
      return value && where(`${field} = {:value}`, { value });
    }),
  );
}

export function MachineFilters({ params }: { params: ListParams }) {
  const networks = useAll("networks", { fields: "id,name", sort: "name" });
  const clusters = useAll("clusters", { fields: "id,name", sort: "name" });
  const lifecycleChoices = Object.entries(lifecycles).map(([id, { label }]) => ({
    id,
    name: label,
  }));

  return (
    <search className="machine-filters row">
      <div className="machine-search">
        <Search />
        <input
          type="search"
          className="control"
          aria-label="Search machines"
          placeholder="Hostname, address, MAC, serial or UUID"
          value={params.get("q")}
          onChange={(event) => params.set("q", event.target.value)}
        />
      </div>
      <Choice params={params} name="network" choices={networks.data} />
      <Choice params={params} name="cluster" choices={clusters.data} />
      <Choice params={params} name="lifecycle" choices={lifecycleChoices} />
      {machineFilter(params) && (
        <Button variant="ghost" onClick={params.clear}>
          Clear filters
        </Button>
      )}
    </search>
  );
}

interface ChoiceProps {
  params: ListParams;
  name: string;
  choices?: { id: string; name: string }[];
}

function Choice({ params, name, choices = [] }: ChoiceProps) {
  return (
    <select
      className="control"
      aria-label={`Filter by ${name}`}
      value={params.get(name)}
      onChange={(event) => params.set(name, event.target.value)}
    >
      <option value="">Any {name}</option>
      {choices.map((choice) => (
        <option key={choice.id} value={choice.id}>
          {choice.name}
        </option>
      ))}
    </select>
  );
}
