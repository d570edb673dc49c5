import { Link } from "wouter";
import { OPEN_INTENTS } from "@/api/intents";
import { allOf, useAll, where } from "@/api/records";
import type { Intent } from "@/api/types";
import { Status } from "@/ui/Status";
import { listOptions } from "./IntentList";
import { intentTitle } from "./kinds";
import { detailOf, statusOfIntent } from "./states";

const expressions = {
  cluster: "cluster = {:id}",
  machine: "machine = {:id} || machines.id ?= {:id}",
};

/** The open intents of a cluster or a machine. Renders nothing if there are none. */
export function OpenIntents({ of, id }: { of: keyof typeof expressions; id: string }) {
  const filter = allOf(OPEN_INTENTS, where(expressions[of], { id }));
  const intents = useAll("intents", { ...listOptions, filter, sort: "created" }).data;
  if (!intents?.length) return null;
  return <IntentLinks label="Open intents" intents={intents} />;
}

/** A short list of intents, each with its state. */
export function IntentLinks({ label, intents }: { label: string; intents: Intent[] }) {
  return (
    <ul className="intent-list card" aria-label={label}>
      {intents.map((intent) => (
        <li key={intent.id} className="intent-open">
          <Link href={`/intents/${intent.id}`}>
            <strong>{intentTitle(intent)}</strong>
          </Link>
          <span className="muted">{detailOf(intent)}</span>
          <Status {...statusOfIntent(intent)} />
        </li>
      ))}
    </ul>
  );
}
