import { useMutation } from "@tanstack/react-query";
import { Tag, Trash2 } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useState } from "react";
import { InvalidFields } from "@/api/errors";
import { plural } from "@/lib/text";
import { Button, TextButton } from "@/ui/Button";
import { Dialog, DialogActions, useCloseDialog, useOpenDialog } from "@/ui/Dialog";
import { FieldRow, Form, type FormValues, Submit, TextField } from "@/ui/Form";
import { Option, Options } from "@/ui/Options";
import type { Selection } from "@/ui/RowCheck";
import { Callout } from "@/ui/Status";
import { toast, toastError } from "@/ui/Toast";
import { actOn, allMatching, type Refused, type Selected } from "./bulk";
import type { MachineQuery } from "./filters";

const NAMED = 10;

const nameOf = ({ hostname, address, id }: Selected) => hostname || address || id;

function namesOf(machines: Selected[], most: number): string {
  const more = machines.length - most;
  return machines.slice(0, most).map(nameOf).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

interface SelectionBarProps {
  query: MachineQuery;
  /** How many machines match it. */
  total: number;
  /** The table. */
  children: (selection: Selection<Selected>) => ReactNode;
}

/** Holds the machines that are selected, on any page, and offers what can be done with them. */
export function SelectionBar({ query, total, children }: SelectionBarProps) {
  const open = useOpenDialog();
  const [chosen, setChosen] = useState(new Map<string, Selected>());
  const machines = [...chosen.values()];
  const choose = (rows: Selected[]) => setChosen(new Map(rows.map((row) => [row.id, row])));
  const all = useMutation({ mutationFn: allMatching, onSuccess: choose, onError: toastError });

  const label = () => open(<LabelMachines machines={machines} keep={choose} />);
  const remove = () => open(<DeleteMachines machines={machines} keep={choose} />);
  const clear = () => choose([]);

  function onKeyDown({ key, target, ctrlKey, metaKey, altKey, nativeEvent }: KeyboardEvent) {
    const keys: Record<string, () => void> = { l: label, Delete: remove, Escape: clear };
    const onCheckbox = target instanceof Element && target.matches(".row-check");
    if (!onCheckbox || !keys[key] || chosen.size === 0 || ctrlKey || metaKey || altKey) return;
    nativeEvent.preventDefault();
    keys[key]();
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it handles the keys of the checkboxes within
    <div className="machine-selecting" onKeyDown={onKeyDown}>
      {chosen.size > 0 && (
        <section className="machine-selection card row" aria-label="Selection">
          <strong role="status">{plural(chosen.size, "machine")} selected</strong>
          <Button small icon={Tag} aria-keyshortcuts="l" title="Key: L" onClick={label}>
            Label
          </Button>
          <Button
            small
            icon={Trash2}
            aria-keyshortcuts="Delete"
            title="Key: Delete"
            onClick={remove}
          >
            Delete
          </Button>
          {chosen.size < total && (
            <TextButton onClick={() => all.mutate(query)}>
              Select all {total.toLocaleString("en")}
            </TextButton>
          )}
          <TextButton onClick={clear}>Clear selection</TextButton>
        </section>
      )}
      {children({
        nameOf,
        has: ({ id }) => chosen.has(id),
        set: (rows, selected) =>
          choose(
            selected
              ? [...machines, ...rows]
              : machines.filter(({ id }) => !rows.some((row) => row.id === id)),
          ),
      })}
    </div>
  );
}

interface ActionProps {
  machines: Selected[];
  /** Takes the machines that stay selected. */
  keep: (machines: Selected[]) => void;
}

/** Gives the function that ends an action: with a toast, or by saying which machines were refused and why. */
function useOutcome({ machines, keep }: ActionProps) {
  const [open, close] = [useOpenDialog(), useCloseDialog()];
  return (verb: string, refusals: Refused[]) => {
    const byId = new Map(refusals.map((refusal) => [refusal.machine, refusal]));
    const refused = machines.filter(({ id }) => byId.has(id));
    keep(refused.filter(({ id }) => byId.get(id)?.status !== 404));
    const count = plural(machines.length, "machine");
    if (refused.length === 0) {
      toast(`${verb} ${count}.`);
      return close();
    }
    const reasonOf = ({ id }: Selected) => byId.get(id)?.message;
    open(
      <Dialog title={`${verb} ${machines.length - refused.length} of ${count}`}>
        {[...new Set(refused.map(reasonOf))].map((reason) => (
          <Callout key={reason} tone="bad">
            <strong>
              {namesOf(
                refused.filter((machine) => reasonOf(machine) === reason),
                10 * NAMED,
              )}
            </strong>
            : {reason}
          </Callout>
        ))}
        <DialogActions closeLabel="Close" />
      </Dialog>,
    );
  };
}

function LabelMachines(props: ActionProps) {
  const { machines } = props;
  const end = useOutcome(props);
  const [removing, setRemoving] = useState(false);

  async function save({ label = "", set = "" }: FormValues) {
    const name = label.trim();
    if (!name) throw new InvalidFields({ label: "A label needs a name." });
    const change = removing ? { remove: [name] } : { set: { [name]: set } };
    end("Labelled", await actOn("label", machines, change));
  }

  return (
    <Dialog
      title={`Label ${plural(machines.length, "machine")}`}
      description={`${namesOf(machines, NAMED)}. Their other labels stay as they are.`}
    >
      <Form onSubmit={save}>
        <FieldRow>
          <TextField label="Name" name="label" mono />
          {!removing && <TextField label="Value" name="set" mono optional />}
        </FieldRow>
        <Options legend="On each machine">
          {["Set it, in place of any value that it has", "Remove it"].map((text, index) => (
            <Option
              key={text}
              type="radio"
              name="change"
              label={text}
              checked={removing === (index === 1)}
              onChange={() => setRemoving(index === 1)}
            />
          ))}
        </Options>
        <DialogActions>
          <Submit>{removing ? "Remove label" : "Set label"}</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

function DeleteMachines(props: ActionProps) {
  const { machines } = props;
  const end = useOutcome(props);
  const count = plural(machines.length, "machine");
  const members = machines.filter(({ cluster }) => cluster);
  return (
    <Dialog title={`Delete ${count}?`} description={`${namesOf(machines, NAMED)}.`}>
      <Form onSubmit={async () => end("Deleted", await actOn("delete", machines, {}))}>
        <ul className="consequences">
          <li>
            Their records are deleted for good, with their notes, labels, snapshots and patches.
          </li>
          {members.length > 0 && (
            <li>
              This includes {plural(members.length, "cluster member")}: {namesOf(members, NAMED)}.
            </li>
          )}
          <li>No node is touched. The next scan or sync records anew those that still answer.</li>
        </ul>
        <DialogActions>
          <Submit variant="danger">Delete {count}</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
