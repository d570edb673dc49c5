package collections

// Runners is a plain table of the runners that each cluster has seen.
const Runners = "runners"

// FieldWaitingReason is the computed field that says who an open intent is waiting for, and why.
const FieldWaitingReason = "waiting_reason"
