import type { ParamsOf } from "@/api/types";
import { FieldRow, type FormValues, TextField } from "@/ui/Form";
import { Option } from "@/ui/Options";
import { nameFor } from "./paramErrors";

const timeouts = {
  gate_timeout: { label: "Gate timeout", hint: "For the cluster to be healthy, or a hook to end." },
  drain_timeout: { label: "Drain timeout", hint: "For a node's pods to leave." },
  reboot_timeout: { label: "Reboot timeout", hint: "For what restarts to come back." },
};

type Timeout = keyof typeof timeouts;

/** Without `only`, all three timeouts of a rollout. */
export function TimeoutFields({ only }: { only?: Timeout[] }) {
  return (
    <FieldRow>
      {Object.entries(timeouts).map(
        ([name, field]) =>
          (!only || only.some((each) => each === name)) && (
            <TextField key={name} name={name} mono optional placeholder="Such as 20m" {...field} />
          ),
      )}
    </FieldRow>
  );
}

export function EvictBarePods() {
  return (
    <Option
      name="evict_bare_pods"
      label="Evict bare pods"
      hint="Deletes pods that no controller will replace. Otherwise they block the drain."
    />
  );
}

/** What the controls named by nameFor hold, by machine. Empty ones are left out. */
export function byMachine(values: FormValues, param: keyof ParamsOf<"upgrade_talos">) {
  const prefix = nameFor(param, "");
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value = ""]) =>
      name.startsWith(prefix) && value.trim() ? [[name.slice(prefix.length), value.trim()]] : [],
    ),
  );
}

/** Reads TimeoutFields. */
export function timeoutParams(values: FormValues): Partial<Record<Timeout, string>> {
  return Object.fromEntries(Object.keys(timeouts).map((name) => [name, values[name]?.trim()]));
}

/** Reads the timeouts, EvictBarePods and the drains to skip. */
export function rolloutParams(values: FormValues): ParamsOf<"rollback"> {
  return {
    ...timeoutParams(values),
    evict_bare_pods: Boolean(values.evict_bare_pods),
    no_drain: Object.keys(byMachine(values, "no_drain")),
  };
}
