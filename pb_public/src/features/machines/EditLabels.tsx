import { Plus, X } from "lucide-react";
import { useRef, useState } from "react";
import { same } from "@/api/editing";
import { InvalidFields } from "@/api/errors";
import { machineName } from "@/api/machines";
import { useSave } from "@/api/saving";
import type { Machine } from "@/api/types";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { FieldError, Form, type FormValues, LineInput, Submit } from "@/ui/Form";

/** Gathers the rows that are not blank. The server would keep only one of a repeated name. */
function labelsOf(keys: number[], values: FormValues, saved: [string, string][]) {
  const labels = new Map<string, string>();
  const refuse = (reason: string) => new InvalidFields({ labels: reason });
  for (const key of keys) {
    // An untouched name or value is kept exactly, with its spaces and line ends.
    const [oldName = "", oldValue = ""] = saved[key] ?? [];
    const [typedName = "", typedValue = ""] = [values[`name-${key}`], values[`value-${key}`]];
    const name = same(typedName, oldName) ? oldName : typedName.trim();
    const value = same(typedValue, oldValue) ? oldValue : typedValue;
    if (!name && !value) continue;
    if (!name) throw refuse(`The value “${value}” needs a name.`);
    if (labels.has(name)) throw refuse(`The label “${name}” is given twice.`);
    labels.set(name, value);
  }
  return Object.fromEntries(labels);
}

export function EditLabels({ machine }: { machine: Machine }) {
  const close = useCloseDialog();
  const saveMachine = useSave("machines", machine);
  const saved = Object.entries(machine.labels ?? {});
  const [keys, setKeys] = useState(() => [...Array(Math.max(saved.length, 1)).keys()]);
  const nextKey = useRef(keys.length);
  const addButton = useRef<HTMLButtonElement>(null);

  async function save(values: FormValues) {
    await saveMachine({ labels: labelsOf(keys, values, saved) });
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
            <LineInput
              className="control mono"
              name={`name-${key}`}
              aria-label={`Name ${index + 1}`}
              placeholder="name"
              autoComplete="off"
              defaultValue={saved[key]?.[0]}
              autoFocus={key >= Math.max(saved.length, 1)}
            />
            <LineInput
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
        <FieldError name="labels" />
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
