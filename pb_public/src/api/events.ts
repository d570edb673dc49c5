/** One entry of the append-only history. */
export interface HistoryEvent {
  id: string;
  created: string;
  /** The subject's kind and what happened to it, such as "machine.moved". */
  action: string;
  message: string;
  /** Empty for what a scan or sync noticed. */
  actor_name: string;
  /** The subject's collection, such as "machines". */
  subject: string;
  subject_id: string;
  subject_name: string;
  /** These three are empty once the record is deleted. */
  machine: string;
  network: string;
  cluster: string;
  before: unknown;
  after: unknown;
}
