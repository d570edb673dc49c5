/** One entry of the append-only history. */
export interface HistoryEvent {
  id: string;
  created: string;
  /** The subject's kind and what happened to it, such as "machine.moved". */
  action: string;
  message: string;
  /** Empty for what a scan or sync noticed. */
  actor_name: string;
  machine: string;
}
