import { useMutation } from "@tanstack/react-query";
import { Upload } from "lucide-react";
import { useRef, useState } from "react";
import { canCreate, canEdit } from "@/api/access";
import { errorMessage } from "@/api/errors";
import { useAll } from "@/api/records";
import { useUser } from "@/api/session";
import { plural } from "@/lib/text";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions, useCloseDialog, useOpenDialog } from "@/ui/Dialog";
import { FileDrop } from "@/ui/FileDrop";
import { SelectField } from "@/ui/Form";
import { Callout } from "@/ui/Status";
import { toast, toastError } from "@/ui/Toast";
import { importSheet, type Placement, previewSheet, readSheet, type Sheet } from "./api";
import { ImportPreview } from "./ImportPreview";

export function ImportButton() {
  const open = useOpenDialog();
  if (!canCreate(useUser())) return null;
  return (
    <Button icon={Upload} onClick={() => open(<ImportDialog />)}>
      Import
    </Button>
  );
}

interface Request {
  sheet: Sheet;
  placement: Placement;
}

function ImportDialog() {
  const close = useCloseDialog();
  const [placement, setPlacement] = useState<Placement>({});
  const source = useRef<HTMLFieldSetElement>(null);
  const read = useMutation({ mutationFn: readSheet });
  const preview = useMutation({
    mutationFn: (request: Request) => previewSheet(request.sheet, request.placement),
  });
  const save = useMutation({
    mutationFn: (request: Request) => importSheet(request.sheet, request.placement),
    onSuccess: ({ counts }) => {
      toast(
        `Added ${plural(counts.created, "machine")} and updated ${plural(counts.updated, "machine")}.`,
      );
      close();
    },
    // A long import goes on after its dialog is closed, and must not fail unseen.
    onError: (error) => source.current || toastError(error),
  });

  function choose(file: File) {
    preview.reset();
    save.reset();
    read.mutate(file, { onSuccess: (sheet) => preview.mutate({ sheet, placement }) });
  }

  function place(next: Placement) {
    setPlacement(next);
    save.reset();
    if (read.data) preview.mutate({ sheet: read.data, placement: next });
  }

  const report = preview.data;
  const changing = report?.error_count === 0 ? report.counts.created + report.counts.updated : 0;
  const error = read.error ?? preview.error ?? save.error;

  return (
    <Dialog
      wide
      title="Import machines"
      description="Rows become hand-added machines, or add notes and labels to known ones."
    >
      <fieldset ref={source} className="sheet-source stack" disabled={save.isPending}>
        <FileDrop
          label={read.variables?.name}
          hint={
            read.variables
              ? "Choose or drop it again once it is edited"
              : "CSV or TSV, with headers such as IP, Hostname, Serial and Notes. Other columns become labels"
          }
          busy={read.isPending || preview.isPending}
          onFile={choose}
        />
        <PlacementField onChange={place} />
      </fieldset>
      {error && <Callout tone="bad">{errorMessage(error)}</Callout>}
      {report && <ImportPreview report={report} />}
      {save.isPending && (
        <p className="muted" role="status">
          Importing. A long file can take minutes, and goes on if you close this dialog.
        </p>
      )}
      <DialogActions closeLabel={save.isPending ? "Close" : "Cancel"}>
        <Button
          variant="primary"
          disabled={changing === 0}
          busy={save.isPending}
          onClick={() => preview.variables && save.mutate(preview.variables)}
        >
          {changing === 0 ? "Import" : `Import ${plural(changing, "machine")}`}
        </Button>
      </DialogActions>
    </Dialog>
  );
}

/** Offered only where there is a choice. An option's value is its placement as a query string. */
function PlacementField({ onChange }: { onChange: (placement: Placement) => void }) {
  const { data = [] } = useAll("networks", { sort: "name" });
  const networks = data.filter(({ access }) => canEdit(access));
  const sites = [...new Set(networks.map(({ site }) => site))].filter(Boolean).sort();
  if (data.length < 2) return null;
  return (
    <SelectField
      label="Network"
      required={false}
      onChange={({ target }) => onChange(Object.fromEntries(new URLSearchParams(target.value)))}
    >
      <option value="">Whichever holds the row's address</option>
      {sites.map((site) => (
        <option key={site} value={String(new URLSearchParams({ site }))}>
          Whichever holds it at the site {site}
        </option>
      ))}
      {networks.map(({ id, name, cidr }) => (
        <option key={id} value={`network=${id}`}>
          {name} ({cidr})
        </option>
      ))}
    </SelectField>
  );
}
