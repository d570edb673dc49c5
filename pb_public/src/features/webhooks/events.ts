import type { WebhookEvent } from "@/api/types";

/** The events that a webhook can subscribe to. */
export const eventNames: Record<WebhookEvent, string> = {
  "machine.created": "A machine is new",
  "machine.lifecycle": "A machine's lifecycle changes",
  "cluster.status": "A cluster's status changes",
  "intent.state": "An intent's state changes",
};
