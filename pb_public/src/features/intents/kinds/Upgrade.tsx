import "../upgrades.css";
import { CircleArrowUp } from "lucide-react";
import { useState } from "react";
import { useUpgrades } from "@/api/clusters";
import type { Cluster, Intent, ParamsOf, Upgrades } from "@/api/types";
import { plural, splitList } from "@/lib/text";
import { Age } from "@/ui/Age";
import { type FormValues, TextField } from "@/ui/Form";
import { Option, Options } from "@/ui/Options";
import { Loaded } from "@/ui/States";
import { Callout } from "@/ui/Status";
import { intentRequest, MoreOptions, RequestDialog } from "../request/RequestDialog";
import { byMachine, EvictBarePods, rolloutParams, TimeoutFields } from "../request/rolloutFields";
import { UpgradeOrder } from "../request/UpgradeOrder";
import { VersionField } from "../request/VersionField";
import { type Kind, versionOf, wholeCluster } from "./kind";

const products = { talos: "Talos", kubernetes: "Kubernetes" };

type Product = keyof typeof products;

function upgradeOf(product: Product): Kind {
  const name = products[product];
  return {
    label: `Upgrade ${name}`,
    icon: CircleArrowUp,
    title: (cluster, _, intent) => `Upgrade ${cluster} to ${name} ${versionOf(intent)}`.trim(),
    rolls: true,
    ifCancelled: "Nodes may be left on different versions, until another upgrade evens them out.",
    whenDone: (intent) => <Reminder intent={intent} />,
    forCluster: { dialog: (cluster) => <Upgrade cluster={cluster} of={product} /> },
  };
}

export const upgradeTalos = upgradeOf("talos");
export const upgradeKubernetes = upgradeOf("kubernetes");

/** Only the chosen product's fields are in the form, so the other's params stay empty. */
function paramsOf(values: FormValues): ParamsOf<"upgrade_talos"> & ParamsOf<"upgrade_kubernetes"> {
  return {
    version: values.version?.trim() ?? "",
    via: splitList(values.via),
    schematics: byMachine(values, "schematics"),
    registry: values.registry?.trim(),
    pause_after_first_worker: Boolean(values.pause_after_first_worker),
    acknowledge_unknown: Boolean(values.acknowledge_unknown),
    ...rolloutParams(values),
  };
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
      request={(values) =>
        intentRequest(`upgrade_${product}`, wholeCluster(cluster), paramsOf(values))
      }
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
      <UpgradeOrder order={order} />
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
  const names = (nodes: typeof order) =>
    nodes.map(({ hostname }) => hostname).join(", ") || "none known";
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

/** Shown after an upgrade, because a tool that still has the old version would undo part of it. */
function Reminder({ intent }: { intent: Intent }) {
  const talos = intent.kind === "upgrade_talos";
  return (
    <Callout tone="warning">
      <strong>Does Terraform or talhelper manage this cluster?</strong> Then raise the{" "}
      {talos ? "Talos" : "Kubernetes"} version there to <code>{versionOf(intent)}</code> before its
      next apply, which could otherwise put the old{" "}
      {talos ? "installer image" : "Kubernetes images"} back in the nodes' config.
      {Boolean(intent.params?.schematics) && " Change the schematics there too."}
    </Callout>
  );
}
