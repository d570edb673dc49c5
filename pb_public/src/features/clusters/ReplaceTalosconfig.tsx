import { useState } from "react";
import { saveRecord } from "@/api/records";
import type { Cluster } from "@/api/types";
import { joinList, splitList } from "@/lib/text";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { Form, type FormValues, SelectField, Submit, TextField } from "@/ui/Form";
import { toast } from "@/ui/Toast";
import { CredentialSummary, ENDPOINTS_HINT } from "./ContextCard";
import { TalosconfigInput } from "./TalosconfigInput";
import { proposedContext, type Talosconfig } from "./talosconfig";

export function ReplaceTalosconfig({ cluster }: { cluster: Cluster }) {
  const [file, setFile] = useState<Talosconfig>();
  return (
    <Dialog
      title={`${cluster.has_talosconfig ? "Replace" : "Provide"} the talosconfig of ${cluster.name}`}
      description={cluster.has_talosconfig && "If the new one is refused, the stored one is kept."}
    >
      {file ? (
        <ChooseContext cluster={cluster} file={file} onBack={() => setFile(undefined)} />
      ) : (
        <TalosconfigInput onRead={setFile} />
      )}
    </Dialog>
  );
}

interface ChooseContextProps {
  cluster: Cluster;
  file: Talosconfig;
  onBack: () => void;
}

function ChooseContext({ cluster, file, onBack }: ChooseContextProps) {
  const close = useCloseDialog();
  const [context, setContext] = useState(
    proposedContext(file, cluster.context) ?? file.contexts[0],
  );

  async function save(values: FormValues) {
    const { connection_error } = await saveRecord("clusters", cluster.id, {
      talosconfig: file.content,
      context: values.context,
      endpoints: splitList(values.endpoints),
    });
    if (connection_error) toast(`Saved, but could not connect: ${connection_error}`, "bad");
    else toast(`Saved the talosconfig of ${cluster.name}.`);
    close();
  }

  return (
    <Form onSubmit={save}>
      <SelectField
        label="Context"
        name="context"
        autoFocus
        value={context?.name}
        hint={context && <CredentialSummary context={context} />}
        error={context?.problem || undefined}
        onChange={({ target }) => setContext(file.contexts[target.selectedIndex])}
      >
        {file.contexts.map(({ name }) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </SelectField>
      <TextField
        key={context?.name}
        label="Endpoints"
        name="endpoints"
        mono
        hint={ENDPOINTS_HINT}
        defaultValue={joinList(context?.endpoints ?? null) || joinList(cluster.endpoints)}
      />
      <DialogActions>
        <Button onClick={onBack}>Back</Button>
        <Submit disabled={context?.problem !== ""}>Save talosconfig</Submit>
      </DialogActions>
    </Form>
  );
}
