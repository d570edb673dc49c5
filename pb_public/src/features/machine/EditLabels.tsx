import { Plus, X } from "lucide-react";
import { useRef, useState } from "react";
import { saveRecord } from "@/api/records";
import type { Machine } from "@/api/types";
import { machineName } from "@/features/machines/display";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { Form, type FormValues, Submit } from "@/ui/Form";

/** Gathers the rows that are not blank. The server would keep only one of a repeated name. */
function labelsOf(keys: number[], values: FormValues): Record<string, string> {
  const labels = new Map<string, string>();
  for (const key of keys) {
    const name = values[`name-${key}`]?.trim() ?? "";
    const value = values[`value-${key}`] ?? "";
    if (!name && !value) continue;
    if (!name) throw new Error(`The value “${value}” needs a name.`);
    if (labels.has(name)) throw new Error(`The label “${name}” is given twice.`);
    labels.set(name, value);
  }
  return Object.fromEntries(labels);
}

export function EditLabels({ machine }: { machine: Machine }) {
  const close = useCloseDialog();
  const saved = Object.entries(machine.labels ?? {});
  const [keys, setKeys] = useState(() => [...Array(Math.max(saved.length, 1)).keys()]);
  const nextKey = useRef(keys.length);
  const addButton = useRef<HTMLButtonElement>(null);

  async function save(values: FormValues) {
    await saveRecord("machines", machine.id, { labels: labelsOf(keys, values) });
    close();
  }

  function remove(key: number) {
    setKeys(keys.filter((other) => other !== key));
    addButton.current?.focus();
  }

  return (
    <Dialog
      title={`Labels on ${machineName(machine)}`}
      description="Kept in Talos Manager only. The node and Kubernetes are not touched."
    >
      <Form onSubmit={save}>
        {keys.map((key, index) => (
          <div key={key} className="machine-label-row">
            <input
              className="control mono"
              name={`name-${key}`}
              aria-label={`Name ${index + 1}`}
              placeholder="name"
              autoComplete="off"
              defaultValue={saved[key]?.[0]}
              autoFocus={key >= Math.max(saved.length, 1)}
            />
            <input
              className="control mono"
              name={`value-${key}`}
              aria-label={`Value ${index + 1}`}
              placeholder="value"
              autoComplete="off"
              defaultValue={saved[key]?.[1]}
            />
            <Button
              variant="ghost"
              icon={X}
              aria-label={`Remove label ${index + 1}`}
              onClick={() => remove(key)}
            />
          </div>
        ))}
        <div>
          <Button
            small
            icon={Plus}
            ref={addButton}
            onClick={() => setKeys([...keys, nextKey.current++])}
          >
            Add label
          </Button>
        </div>
        <DialogActions>
          <Submit>Save</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
