import { useState } from "react";
import { usePage, useRecord, where } from "@/api/records";
import type { Webhook, WebhookDelivery } from "@/api/types";
import { plural } from "@/lib/text";
import { Age } from "@/ui/Age";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Pager } from "@/ui/Pager";
import { PanelNote } from "@/ui/Panel";
import { Loaded } from "@/ui/States";
import { Status, type StatusProps } from "@/ui/Status";

const PER_PAGE = 10;

const states: Record<WebhookDelivery["state"] | "retrying" | "held", StatusProps> = {
  retrying: { label: "Retrying", tone: "warning" },
  held: { label: "On hold", tone: "neutral" },
  pending: { label: "Pending", tone: "info" },
  delivered: { label: "Delivered", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
};

/** A webhook's deliveries, newest first, as they happen. */
export function Deliveries({ webhook }: { webhook: Webhook }) {
  const [page, setPage] = useState(1);
  const deliveries = usePage("webhook_deliveries", page, PER_PAGE, {
    filter: where("webhook = {:id}", { id: webhook.id }),
    sort: "-created,-@rowid",
  });
  const { enabled } = useRecord("webhooks", webhook.id).data ?? webhook;
  return (
    <Dialog wide title={`Deliveries to ${webhook.name}`}>
      <Loaded query={deliveries}>
        {(list) =>
          list.totalItems === 0 ? (
            <PanelNote>Nothing has been sent yet.</PanelNote>
          ) : (
            <>
              <ol className="webhook-deliveries card">
                {list.items.map((delivery) => (
                  <Delivery key={delivery.id} delivery={delivery} enabled={enabled} />
                ))}
              </ol>
              <Pager list={list} noun="message" onPage={setPage} />
            </>
          )
        }
      </Loaded>
      <DialogActions closeLabel="Close" />
    </Dialog>
  );
}

function Delivery({ delivery, enabled }: { delivery: WebhookDelivery; enabled: boolean }) {
  const { event_type, state, attempts, next_attempt, error, created, payload } = delivery;
  // A disabled webhook is still sent pings.
  const held = state === "pending" && !enabled && event_type !== "ping";
  const retrying = state === "pending" && attempts > 0 && !held;
  return (
    <li>
      <div className="row">
        <Status {...states[held ? "held" : retrying ? "retrying" : state]} />
        <code>{event_type}</code>
        <span className="muted">
          {attempts > 0 && `${plural(attempts, "attempt")} · `}
          <Age time={created} />
        </span>
      </div>
      {error && <p>{error}</p>}
      {held && <p className="muted">The webhook is disabled. This is sent once it is enabled.</p>}
      {retrying && (
        <p className="muted">
          Next attempt: <Age time={next_attempt} />
        </p>
      )}
      <details>
        <summary>Payload</summary>
        <pre className="mono">{JSON.stringify(payload, null, 2)}</pre>
      </details>
    </li>
  );
}
