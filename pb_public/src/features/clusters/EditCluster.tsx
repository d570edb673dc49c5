import { useSave } from "@/api/saving";
import type { Cluster } from "@/api/types";
import { joinList, splitList } from "@/lib/text";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { toast } from "@/ui/Toast";
import { ENDPOINTS_HINT } from "./ContextCard";

export function EditCluster({ cluster }: { cluster: Cluster }) {
  const close = useCloseDialog();
  const saveCluster = useSave("clusters", cluster);

  async function save(values: FormValues) {
    const saved = await saveCluster({
      ...values,
      endpoints: splitList(values.endpoints),
      nodes: splitList(values.nodes),
    });
    toast(`Saved ${saved.name}.`);
    close();
  }

  return (
    <Dialog title={`Edit ${cluster.name}`}>
      <Form onSubmit={save}>
        <TextField label="Name" name="name" defaultValue={cluster.name} />
        <TextField
          label="Description"
          name="description"
          optional
          defaultValue={cluster.description}
        />
        <TextField
          label="Endpoints"
          name="endpoints"
          mono
          optional={!cluster.has_talosconfig || cluster.site !== ""}
          hint={ENDPOINTS_HINT}
          defaultValue={joinList(cluster.endpoints)}
        />
        <TextField
          label="Nodes"
          name="nodes"
          mono
          optional
          hint="Asked on every sync, besides the members that the cluster lists."
          defaultValue={joinList(cluster.nodes)}
        />
        <TextField
          label="Kubernetes endpoint"
          name="kubernetes_endpoint"
          mono
          optional
          hint="Tried before the control planes' own addresses."
          defaultValue={cluster.kubernetes_endpoint}
        />
        <TextField
          label="Site"
          name="site"
          optional
          hint="Only for a cluster that this server cannot reach. The server will not sync it."
          defaultValue={cluster.site}
        />
        <DialogActions>
          <Submit>Save</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
