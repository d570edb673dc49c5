import { useMutation } from "@tanstack/react-query";
import { Braces, ChevronDown, Download, Sheet } from "lucide-react";
import { download } from "@/lib/download";
import { Button } from "@/ui/Button";
import { Menu } from "@/ui/Menu";
import { toastError } from "@/ui/Toast";
import { hasFilters, type MachineQuery } from "../filters";
import { type ExportFormat, exportMachines } from "./api";

/** Downloads the machines that match, from every page of the table. */
export function ExportMenu({ query, sort }: { query: MachineQuery; sort: string }) {
  const save = useMutation({
    mutationFn: async (format: ExportFormat) =>
      download(`machines.${format}`, await exportMachines(format, query, sort)),
    onError: toastError,
  });
  return (
    <Menu
      label="Export"
      heading={hasFilters(query) ? "Machines that match the filters" : "All machines"}
      trigger={
        <Button icon={Download} busy={save.isPending}>
          Export <ChevronDown />
        </Button>
      }
      items={[
        { label: "CSV", icon: Sheet, onSelect: () => save.mutate("csv") },
        { label: "JSON", icon: Braces, onSelect: () => save.mutate("json") },
      ]}
    />
  );
}
