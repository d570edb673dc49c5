import { Undo2 } from "lucide-react";
import { intentRequest, RequestDialog } from "../request/RequestDialog";
import { RestartOptions } from "../request/RestartOptions";
import { rolloutParams } from "../request/rolloutFields";
import { type Kind, oneNode, type Target } from "./kind";

export const rollback: Kind = {
  label: "Roll back",
  icon: Undo2,
  title: (_, machine) => `Roll back ${machine || "a node"}`,
  forMachine: { menu: "Roll back Talos", dialog: (machine) => <Rollback {...oneNode(machine)} /> },
  repair: (node) => <Rollback {...node} />,
};

function Rollback({ name, ...target }: Required<Target>) {
  return (
    <RequestDialog
      title={`Roll back Talos on ${name}`}
      action="Request plan"
      request={(values) => intentRequest("rollback", target, rolloutParams(values))}
    >
      <p>
        It is drained, and reboots into the Talos that it ran before its last upgrade. A node keeps
        two installations, so a second rollback would return it to the present one.
      </p>
      <RestartOptions {...target} />
    </RequestDialog>
  );
}
