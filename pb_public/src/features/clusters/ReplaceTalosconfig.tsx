import { useState } from "react";
import { isOwner } from "@/api/access";
import { saveRecord } from "@/api/records";
import type { Cluster } from "@/api/types";
import { startRun } from "@/features/runs/api";
import { joinList, splitList } from "@/lib/text";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { Form, type FormValues, SelectField, Submit, TextField } from "@/ui/Form";
import { Option } from "@/ui/Options";
import { Callout } from "@/ui/Status";
import { toast, toastError } from "@/ui/Toast";
import { CredentialSummary, ENDPOINTS_HINT } from "./ContextCard";
import { TalosconfigInput } from "./TalosconfigInput";
import { proposedContext, type TalosContext, type Talosconfig } from "./talosconfig";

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
  const [context, setContext] = useState(proposedContext(file, cluster) ?? file.contexts[0]);
  const hasOtherCA = ({ ca_fingerprint }: TalosContext) =>
    cluster.ca_fingerprint !== "" &&
    ca_fingerprint !== "" &&
    ca_fingerprint !== cluster.ca_fingerprint;
  const swaps = context !== undefined && hasOtherCA(context);
  const allowed = !swaps || isOwner(cluster.access);
  const stored = joinList(cluster.endpoints);
  const offered = joinList(context?.endpoints ?? null);

  async function save(values: FormValues) {
    const endpoints = splitList(values.endpoints);
    const saved = await saveRecord("clusters", cluster.id, {
      talosconfig: file.content,
      context: values.context,
      // Left out, the server keeps those that somebody set.
      ...(endpoints.length > 0 && { endpoints }),
    });
    if (saved.connection_error) {
      toast(`Saved, but could not connect: ${saved.connection_error}`, "bad");
    } else {
      toast(
        `Saved the talosconfig of ${cluster.name}. Endpoints: ${joinList(saved.endpoints) || "none"}.`,
      );
      // The last sync's findings belong to the old CA, so sync again.
      if (swaps && !saved.site) startRun("sync", cluster.id).catch(toastError);
    }
    close();
  }

  function endpointsHint() {
    if (!offered)
      return `This context names none. ${stored ? `Left empty, ${stored} stays.` : ENDPOINTS_HINT}`;
    if (!stored || stored === offered) return `Left empty, the file’s are used: ${offered}.`;
    return swaps
      ? `Left empty, those that the cluster last had with this CA are used, or else the file’s: ${offered}.`
      : `Now ${stored}. Left empty, that stays if somebody set it, or else follows the file: ${offered}.`;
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
        {file.contexts.map((option) => (
          <option key={option.name} value={option.name}>
            {option.name}
            {hasOtherCA(option) && " (another CA)"}
          </option>
        ))}
      </SelectField>
      {swaps && (
        <Callout tone="warning">
          <p>
            <strong>This context has another CA than {cluster.name}.</strong> Unless its CA was
            rotated, or you are putting the right file back, it belongs to another cluster.
          </p>
          <p>
            {allowed
              ? `If it does, saving swaps the clusters: the other’s machines come under the shares and patches of ${cluster.name}, and the present ones are reported missing. Putting the right file back undoes that.`
              : "Only the cluster’s owner or an admin may change its CA."}
          </p>
        </Callout>
      )}
      {swaps && allowed && (
        <Option key={`swap ${context.name}`} required label={`Change the CA of ${cluster.name}`} />
      )}
      <TextField
        label="Endpoints"
        name="endpoints"
        mono
        optional={Boolean(stored || offered || cluster.site)}
        hint={endpointsHint()}
      />
      <DialogActions>
        <Button onClick={onBack}>Back</Button>
        <Submit disabled={context?.problem !== "" || !allowed}>Save talosconfig</Submit>
      </DialogActions>
    </Form>
  );
}
