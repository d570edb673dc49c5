import type { KubernetesNode, NodeCondition } from "@/api/types";
import { formatMemory } from "@/lib/size";
import { Age } from "@/ui/Age";
import { NoValue, Status, type Tone } from "@/ui/Status";
import { Cell } from "@/ui/Table";
import { Chips, Facts, knownId, Labels, Listing, Unknown } from "./parts";

/** Add-ons bring conditions of their own, whose good value cannot be known here. */
const goodValues = new Map([
  ["Ready", "True"],
  ["MemoryPressure", "False"],
  ["DiskPressure", "False"],
  ["PIDPressure", "False"],
  ["NetworkUnavailable", "False"],
]);

function toneOf({ type, status }: NodeCondition): Tone {
  if (status === "Unknown") return "warning";
  if (!goodValues.has(type)) return "neutral";
  return goodValues.get(type) === status ? "good" : "bad";
}

export function KubernetesView({ data }: { data: KubernetesNode }) {
  const { cpu_millis, memory, pods } = data.allocatable;
  const taints = (data.taints ?? []).map(
    ({ key, value, effect }) => `${key}${value ? `=${value}` : ""}:${effect}`,
  );
  return (
    <>
      <Facts
        facts={{
          Name: knownId(data.name),
          Scheduling: data.cordoned ? <Status tone="warning" label="Cordoned" /> : "Not cordoned",
          Kubelet: data.kubelet_version,
          "OS image": data.os_image,
          Kernel: data.kernel_version,
          "Container runtime": data.container_runtime,
          Architecture: data.architecture,
          "Allocatable CPU": cpu_millis && `${cpu_millis / 1000} cores`,
          "Allocatable memory": memory && formatMemory(memory),
          "Allocatable pods": pods,
        }}
      />
      <Listing
        label="Conditions"
        rows={[...(data.conditions ?? [])].sort(
          (a, b) => Number(b.type === "Ready") - Number(a.type === "Ready"),
        )}
        none="Its conditions are unknown: the kubelet has reported none."
        columns={[
          { header: "Condition", cell: ({ type }) => <strong>{type}</strong> },
          { header: "Status", cell: (row) => <Status tone={toneOf(row)} label={row.status} /> },
          {
            header: "Reason",
            cell: ({ reason, message }) => <Cell detail={message}>{reason || <NoValue />}</Cell>,
          },
          {
            header: "Changed",
            cell: ({ since }) => (since ? <Age time={since} /> : <Unknown />),
          },
        ]}
      />
      <Facts facts={{ Taints: <Chips items={taints} /> }} />
      <Facts facts={{ "Node labels": <Labels labels={data.labels} /> }} />
    </>
  );
}
