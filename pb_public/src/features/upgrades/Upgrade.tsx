import "./upgrades.css";
import { useState } from "react";
import type { IntentParams } from "@/api/intents";
import type { Cluster } from "@/api/types";
import { type Upgrades, useUpgrades } from "@/api/upgrades";
import { given, MoreOptions, RequestDialog } from "@/features/requests/RequestDialog";
import {
  byMachine,
  EvictBarePods,
  rolloutParams,
  TimeoutFields,
} from "@/features/requests/rolloutFields";
import { plural, splitList } from "@/lib/text";
import { Age } from "@/ui/Age";
import { type FormValues, TextField } from "@/ui/Form";
import { Option, Options } from "@/ui/Options";
import { Loaded } from "@/ui/States";
import { Callout } from "@/ui/Status";
import { Order } from "./Order";
import { VersionField } from "./VersionField";

const products = { talos: "Talos", kubernetes: "Kubernetes" };

type Product = keyof typeof products;

/** Only the chosen product's fields are in the form, so the other's are left out. */
function paramsOf(values: FormValues): IntentParams {
  return given({
    version: values.version?.trim(),
    via: splitList(values.via),
    schematics: byMachine(values, "schematics"),
    registry: values.registry?.trim(),
    pause_after_first_worker: Boolean(values.pause_after_first_worker),
    acknowledge_unknown: Boolean(values.acknowledge_unknown),
    ...rolloutParams(values),
  });
}

/** Asks for an upgrade of Talos or of Kubernetes, never both. */
export function Upgrade({ cluster, of = "talos" }: { cluster: Cluster; of?: Product }) {
  const query = useUpgrades(cluster.id);
  const [product, setProduct] = useState(of);
  const Fields = product === "talos" ? TalosFields : KubernetesFields;

  return (
    <RequestDialog
      wide
      title={`Upgrade ${cluster.name}`}
      action="Request plan"
      disabled={!query.data}
      request={(values) => ({
        kind: `upgrade_${product}`,
        cluster: cluster.id,
        params: paramsOf(values),
      })}
    >
      <Loaded query={query}>
        {(upgrades) => (
          <>
            <div className="upgrade-products">
              <Options legend="What to upgrade">
                {(["talos", "kubernetes"] as const).map((each) => (
                  <Option
                    key={each}
                    type="radio"
                    name="product"
                    checked={each === product}
                    onChange={() => setProduct(each)}
                    label={products[each]}
                    hint={`Runs ${upgrades[each].running || "an unknown version"}`}
                  />
                ))}
              </Options>
            </div>
            <Fields cluster={cluster} upgrades={upgrades} />
            {upgrades.synced_at && (
              <p className="field-note">
                This is by the last sync, <Age time={upgrades.synced_at} />. The plan is made from
                the live cluster.
              </p>
            )}
          </>
        )}
      </Loaded>
    </RequestDialog>
  );
}

interface FieldsProps {
  cluster: Cluster;
  upgrades: Upgrades;
}

function Outline({ steps }: { steps: string[] }) {
  return (
    <div>
      <h3>What happens</h3>
      <ol className="consequences">
        {steps.map((step) => (
          <li key={step}>{step}</li>
        ))}
      </ol>
    </div>
  );
}

function AcknowledgeUnknown() {
  return (
    <Option
      name="acknowledge_unknown"
      label="Accept a version that cannot be checked"
      hint="For a Talos that is newer than this program. Check yourself that it suits your Kubernetes."
    />
  );
}

function TalosFields({ cluster, upgrades: { talos, order } }: FieldsProps) {
  const gates = cluster.gates?.length
    ? `, and ${plural(cluster.gates.length, "gate")} of its own must hold`
    : "";
  const hook = cluster.after_node_hook ? " The after-node hook follows." : "";
  return (
    <>
      <VersionField choices={talos} stay="To change schematics only." />
      {order.length === 1 && (
        <Callout tone="warning">
          This cluster has one node. It will be down while that reboots, and is not drained.
        </Callout>
      )}
      <Outline
        steps={[
          "A verified etcd snapshot is taken, and every node pulls its image.",
          `Each node below is drained, upgraded, rebooted and uncordoned in turn.${hook}`,
          `Before each node, the cluster must be healthy${gates}.`,
        ]}
      />
      <Order order={order} />
      {order.filter(({ role }) => role === "worker").length > 1 && (
        <Option
          name="pause_after_first_worker"
          label="Pause after the first worker"
          hint="Check your workloads on it, then continue."
        />
      )}
      <MoreOptions>
        <TextField
          label="Installer registry"
          name="registry"
          mono
          optional
          placeholder={cluster.installer_registry}
          hint="Replaces the host of the installer images, for this upgrade only."
        />
        <TimeoutFields />
        <EvictBarePods />
        <AcknowledgeUnknown />
      </MoreOptions>
    </>
  );
}

function KubernetesFields({ upgrades: { kubernetes, order } }: FieldsProps) {
  const names = (turns: typeof order) =>
    turns.map(({ hostname }) => hostname).join(", ") || "none known";
  return (
    <>
      <VersionField choices={kubernetes} />
      <Outline
        steps={[
          `The API server, controller manager, scheduler and kube-proxy, a control plane at a time: ${names(order.filter(({ role }) => role === "controlplane"))}.`,
          `The kubelet, a node at a time: ${names(order)}.`,
          "The bootstrap manifests.",
        ]}
      />
      <p>
        That is repeated for each minor version on the way. An etcd snapshot comes first, and no
        node reboots.
      </p>
      <MoreOptions>
        <TextField
          label="Releases on the way"
          name="via"
          mono
          optional
          hint="The release to use of each minor version before the target, with commas between."
        />
        <TimeoutFields only={["gate_timeout", "reboot_timeout"]} />
        <AcknowledgeUnknown />
      </MoreOptions>
    </>
  );
}
