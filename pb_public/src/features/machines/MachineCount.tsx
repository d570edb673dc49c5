import "./machines.css";
import { Link } from "wouter";
import { useAll, where } from "@/api/records";
import type { Machine } from "@/api/types";
import { plural } from "@/lib/text";
import { NoValue } from "@/ui/Status";
import { Cell } from "@/ui/Table";

interface MachineCountProps {
  by: "network" | "cluster";
  id: string;
  /** Every network or cluster on the page, so that their counts share one request. */
  among: { id: string }[];
  /** Its last sync failed, so readiness is as it was before that. */
  unread?: boolean;
}

function breakdown({ by, unread }: MachineCountProps, machines: Machine[]): string {
  const part = (label: string, matches: (machine: Machine) => boolean) => {
    const count = machines.filter(matches).length;
    return count > 0 && `${count}\u00a0${label}`;
  };
  return [
    by === "network"
      ? part("blank", ({ lifecycle }) => lifecycle === "maintenance")
      : part(unread ? "ready when last read" : "ready", ({ status }) => status === "ready"),
    part("unreachable", ({ lifecycle }) => lifecycle === "unreachable"),
  ]
    .filter(Boolean)
    .join(", ");
}

/** How many machines a network or cluster has, as a link to them. */
export function MachineCount(props: MachineCountProps) {
  const { by, id, among } = props;
  const { data } = useAll("machines", {
    filter: among.map((parent) => where(`${by} = {:id}`, { id: parent.id })).join(" || "),
    fields: `${by},lifecycle,status`,
  });
  if (!data) return <NoValue />;

  const machines = data.filter((machine) => machine[by] === id);
  if (machines.length === 0) return <span className="muted">None</span>;
  return (
    <Cell detail={breakdown(props, machines)}>
      <Link className="machine-count" href={`/machines?${by}=${id}`}>
        {plural(machines.length, "machine")}
      </Link>
    </Cell>
  );
}
