/** The events that a webhook can be told of. */
export const eventNames: Record<string, string> = {
  "machine.created": "A machine is new",
  "machine.lifecycle": "A machine's lifecycle changes",
  "cluster.status": "A cluster's status changes",
  "intent.state": "An intent's state changes",
};
