import { useQuery } from "@tanstack/react-query";
import { route } from "@/api/client";
import { errorMessage } from "@/api/errors";
import type { Reply } from "@/api/types";
import { plural } from "@/lib/text";
import type { ListParams } from "@/lib/useListParams";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { FieldRow, Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { Callout } from "@/ui/Status";
import { MAX_SEARCH, partFacets } from "./filters";

/** Sets the filters by hardware and software, and suggests what the fleet has. */
export function PartFilters({ params }: { params: ListParams }) {
  const close = useCloseDialog();
  const { data, error } = useQuery({
    queryKey: ["snapshots", "parts"],
    queryFn: ({ signal }) => route<Reply<"listParts">>("/machines/parts", { signal }),
  });

  async function apply(values: FormValues) {
    params.setAll(
      Object.fromEntries(partFacets.map(({ name }) => [name, values[name]?.trim() ?? ""])),
    );
    close();
  }

  return (
    <Dialog
      title="Filter by hardware and software"
      description="As each machine last reported it. A cluster's members count only if you have access to that cluster."
    >
      <Form onSubmit={apply}>
        {error && <Callout tone="warning">There are no suggestions. {errorMessage(error)}</Callout>}
        {[0, 2, 4].map((first) => (
          <FieldRow key={first}>
            {partFacets.slice(first, first + 2).map(({ name, label }) => (
              <TextField
                key={name}
                label={label}
                name={name}
                list={`parts-${name}`}
                maxLength={MAX_SEARCH}
                required={false}
                defaultValue={params.get(name)}
              />
            ))}
          </FieldRow>
        ))}
        {Object.entries(data ?? {}).map(([kind, parts]) => (
          <datalist key={kind} id={`parts-${kind}`}>
            {parts.map(({ name, machines }) => (
              <option key={name} value={name}>
                {plural(machines, "machine")}
              </option>
            ))}
          </datalist>
        ))}
        <DialogActions>
          <Submit>Apply</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
