import { Plus, Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import { useSave } from "@/api/saving";
import type { Cluster, Gate } from "@/api/types";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import {
  FieldError,
  FieldRow,
  Form,
  type FormValues,
  Submit,
  TextArea,
  TextField,
} from "@/ui/Form";
import { toast } from "@/ui/Toast";

const EMPTY_GATE: Gate = { name: "", api_version: "", resource: "", expression: "" };

/** The owner's rules for a cluster's upgrades: limits, gates and the after-node hook. */
export function UpgradeSafeguards({ cluster }: { cluster: Cluster }) {
  const close = useCloseDialog();
  const saveCluster = useSave("clusters", cluster);
  const [drafts, setDrafts] = useState((cluster.gates ?? []).map((gate, key) => ({ key, gate })));
  const nextKey = useRef(drafts.length);

  async function save({ max_kubernetes_version, installer_registry, after_node_hook }: FormValues) {
    await saveCluster({
      max_kubernetes_version: max_kubernetes_version?.trim(),
      installer_registry: installer_registry?.trim(),
      after_node_hook: after_node_hook?.trim() && after_node_hook,
      gates: drafts.map(({ gate }) => gate),
    });
    toast(`Saved the upgrade safeguards of ${cluster.name}.`);
    close();
  }

  return (
    <Dialog
      wide
      title={`Upgrade safeguards of ${cluster.name}`}
      description="Saving changes no node."
    >
      <Form onSubmit={save}>
        <FieldRow>
          <TextField
            label="Highest Kubernetes version"
            name="max_kubernetes_version"
            mono
            optional
            defaultValue={cluster.max_kubernetes_version}
            hint="Such as 1.34, if your CNI supports no more."
          />
          <TextField
            label="Installer registry"
            name="installer_registry"
            mono
            optional
            defaultValue={cluster.installer_registry}
            hint="Your own Image Factory, or a mirror of it."
          />
        </FieldRow>
        <div>
          <h3>Health gates</h3>
          <p className="field-note">
            Between nodes, a rollout waits until all are Ready and uncordoned, and etcd is whole. It
            waits for your own gates too.
          </p>
        </div>
        {drafts.map(({ key, gate }, index) => (
          <GateFields
            key={key}
            label={`Gate ${index + 1}`}
            gate={gate}
            onChange={(changed) =>
              setDrafts(drafts.map((draft) => (draft.key === key ? { key, gate: changed } : draft)))
            }
            onRemove={() => setDrafts(drafts.filter((draft) => draft.key !== key))}
          />
        ))}
        <FieldError name="gates" />
        <div>
          <Button
            small
            icon={Plus}
            onClick={() => setDrafts([...drafts, { key: nextKey.current++, gate: EMPTY_GATE }])}
          >
            Add gate
          </Button>
        </div>
        <TextArea
          label="After-node hook"
          name="after_node_hook"
          mono
          optional
          wrap="off"
          rows={8}
          defaultValue={cluster.after_node_hook}
          placeholder={"apiVersion: batch/v1\nkind: Job"}
          hint="A Kubernetes Job that must succeed after each node, such as a storage repair. Keep secrets out of it."
        />
        <DialogActions>
          <Submit>Save</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

interface GateProps {
  label: string;
  gate: Gate;
  onChange: (gate: Gate) => void;
  onRemove: () => void;
}

function GateFields({ label, gate, onChange, onRemove }: GateProps) {
  const bind = (part: keyof Gate) => ({
    value: gate[part] ?? "",
    onChange: (event: { target: { value: string } }) =>
      onChange({ ...gate, [part]: event.target.value }),
  });
  return (
    <fieldset className="cluster-gate stack" aria-label={label}>
      <FieldRow>
        <TextField label="Name" placeholder="volumes healthy" {...bind("name")} />
        <TextField
          label="API version"
          mono
          placeholder="longhorn.io/v1beta2"
          {...bind("api_version")}
        />
        <TextField label="Resource" mono placeholder="volumes" {...bind("resource")} />
      </FieldRow>
      <FieldRow>
        <TextField label="Namespace" mono optional {...bind("namespace")} />
        <TextField label="Label selector" mono optional {...bind("label_selector")} />
      </FieldRow>
      <TextArea
        label="Expression"
        mono
        rows={2}
        placeholder="object.status.robustness != 'degraded'"
        hint={
          <>
            CEL. With <code>object</code> it must hold for each resource; with <code>items</code>,
            for their list.
          </>
        }
        {...bind("expression")}
      />
      <div>
        <Button small icon={Trash2} onClick={onRemove}>
          Remove gate
        </Button>
      </div>
    </fieldset>
  );
}
