import { machineName } from "@/api/machines";
import { useAll, where } from "@/api/records";
import type { Intent } from "@/api/types";
import { words } from "@/lib/text";
import { Panel } from "@/ui/Panel";

type Names = Map<string, string>;

function text(value: unknown, names: Names): string {
  if (Array.isArray(value)) return value.map((item) => text(item, names)).join("\n");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object" || value === null) return names.get(String(value)) ?? String(value);
  return Object.entries(value)
    .map(([name, part]) => `${names.get(name) ?? words(name)}: ${text(part, names)}`)
    .join(", ");
}

function Request({ intent: { params, cluster, plan, expand } }: { intent: Intent }) {
  const members = useAll("machines", {
    filter: where("cluster != '' && cluster = {:cluster}", { cluster }),
    fields: "id,hostname,address",
  });
  if (members.isPending) return null;

  // The plan still names a machine that has left the cluster, or been deleted.
  const names: Names = new Map([
    ...(plan?.nodes ?? []).map((node) => [node.machine, node.hostname || node.address] as const),
    ...[...(expand?.machines ?? []), ...(members.data ?? [])].map(
      (machine) => [machine.id, machineName(machine)] as const,
    ),
  ]);
  return (
    <Panel title="Request">
      <dl className="intent-list card">
        {Object.entries(params ?? {}).map(([name, value]) => (
          <div key={name} className="intent-param">
            <dt className="muted">{words(name)}</dt>
            <dd className="mono">{text(value, names)}</dd>
          </div>
        ))}
      </dl>
    </Panel>
  );
}

/** What was asked for, with machines by name. */
export function Params({ intent }: { intent: Intent }) {
  return Object.keys(intent.params ?? {}).length > 0 && <Request intent={intent} />;
}
