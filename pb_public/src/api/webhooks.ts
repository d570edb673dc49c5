import type { Timestamp } from "./types";

/** A URL that is told of events. Its secret can be written, but never read. */
export interface Webhook {
  id: string;
  updated: Timestamp;
  name: string;
  url: string;
  /** None stands for all. */
  events: string[];
  enabled: boolean;
  last_delivery: Timestamp;
  last_error: string;
}

/** One message in the outbox, sent or yet to be. */
export interface WebhookDelivery {
  id: string;
  created: Timestamp;
  webhook: string;
  event_type: string;
  payload: unknown;
  state: "pending" | "delivered" | "failed";
  attempts: number;
  next_attempt: Timestamp;
  error: string;
}
