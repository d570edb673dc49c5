import { useState } from "react";
import { usePage, where } from "@/api/records";
import type { Webhook, WebhookDelivery } from "@/api/webhooks";
import { plural } from "@/lib/text";
import { Age } from "@/ui/Age";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Pager } from "@/ui/Pager";
import { PanelNote } from "@/ui/Panel";
import { Loaded } from "@/ui/States";
import { Status, type StatusProps } from "@/ui/Status";

const PER_PAGE = 10;

const states: Record<WebhookDelivery["state"], StatusProps> = {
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
                  <Delivery key={delivery.id} delivery={delivery} />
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

function Delivery({ delivery }: { delivery: WebhookDelivery }) {
  const { event_type, state, attempts, next_attempt, error, created, payload } = delivery;
  const retrying = state === "pending" && attempts > 0;
  return (
    <li>
      <div className="row">
        <Status {...(retrying ? { label: "Retrying", tone: "warning" } : states[state])} />
        <code>{event_type}</code>
        <span className="muted">
          {attempts > 0 && `${plural(attempts, "attempt")} · `}
          <Age time={created} />
        </span>
      </div>
      {error && <p>{error}</p>}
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
