import { Pencil } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { Link } from "wouter";
import { canEdit } from "@/api/access";
import { roles } from "@/api/machines";
import type { Machine } from "@/api/types";
import { OpenIntents } from "@/features/intents/OpenIntents";
import { Age } from "@/ui/Age";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Callout, Status } from "@/ui/Status";
import { lifecycles, statuses } from "../display";
import { EditLabels } from "../EditLabels";
import { EditNotes } from "../MachineActions";
import { Facts, knownId, Labels } from "./parts";
import { Warnings } from "./Warnings";

function parent(path: string, id: string, name?: string): ReactNode {
  if (name !== undefined) return <Link href={`${path}/${id}`}>{name}</Link>;
  return <span className="muted">{id ? "Not shared with you" : "None"}</span>;
}

export function Overview({ machine }: { machine: Machine }) {
  const editable = canEdit(machine.access);
  return (
    <>
      {machine.lifecycle === "unreachable" && (
        <Callout tone="warning">
          This machine has stopped answering. What follows is the last that is known of it.
        </Callout>
      )}
      <Warnings machine={machine} />
      <OpenIntents of="machine" id={machine.id} />
      <Facts
        facts={{
          Network: parent("/networks", machine.network, machine.expand?.network?.name),
          Cluster: parent("/clusters", machine.cluster, machine.expand?.cluster?.name),
          Status: <Status {...statuses[machine.status]} />,
          Lifecycle: <Status {...lifecycles[machine.lifecycle]} />,
          Address: knownId(machine.address),
          Role: roles[machine.role] || (machine.lifecycle === "maintenance" && "None yet") || "",
          "Talos version": machine.talos_version,
          Product: machine.product,
          Serial: knownId(machine.serial),
          UUID: knownId(machine.uuid),
          "First seen": <Age time={machine.first_seen} />,
          "Last seen": <Age time={machine.last_seen} />,
        }}
      />
      <div className="machine-annotations">
        <Annotation title="Notes" editor={editable && <EditNotes machine={machine} />}>
          <p>{machine.notes || <span className="muted">None</span>}</p>
        </Annotation>
        <Annotation title="Labels" editor={editable && <EditLabels machine={machine} />}>
          <Labels labels={machine.labels} />
        </Annotation>
      </div>
    </>
  );
}

function Annotation(props: { title: string; editor: ReactElement | false; children: ReactNode }) {
  const { title, editor, children } = props;
  const open = useOpenDialog();
  const label = `Edit ${title.toLowerCase()}`;
  return (
    <div className="card">
      <div className="machine-section-heading">
        <h3>{title}</h3>
        {editor && (
          <Button
            variant="ghost"
            small
            icon={Pencil}
            aria-label={label}
            onClick={() => open(editor)}
          />
        )}
      </div>
      {children}
    </div>
  );
}
