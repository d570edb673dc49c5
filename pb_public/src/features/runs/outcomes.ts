import type { Run } from "@/api/types";
import type { StatusProps } from "@/ui/Status";

/** How each outcome is shown, those that most need a person's attention first. */
export const outcomes: Record<Run["kind"], Record<string, StatusProps>> = {
  scan: {
    unreachable: { label: "Unreachable", tone: "bad", hint: "Answered before, and is silent now" },
    new: { label: "New", tone: "good", hint: "Seen for the first time" },
    moved: { label: "Moved", tone: "info", hint: "A known machine at another address" },
    changed: { label: "Changed", tone: "info", hint: "A known machine with new details" },
    unchanged: { label: "Unchanged", tone: "neutral", hint: "As it was recorded" },
  },
  sync: {
    missing: { label: "Missing", tone: "bad", hint: "Assigned here, but no longer a member" },
    elsewhere: { label: "Elsewhere", tone: "warning", hint: "Recorded in another cluster" },
    stale: { label: "Stale", tone: "warning", hint: "Listed, but in maintenance mode" },
    created: { label: "Created", tone: "good", hint: "A member that had no record" },
    assigned: { label: "Assigned", tone: "good", hint: "A known machine that is a member" },
    already_here: { label: "Already here", tone: "neutral", hint: "As it was recorded" },
  },
};

/** The words for each kind of run. */
export const runWords = {
  scan: { name: "Scan", start: "Scan now", running: "Scanning", steps: "addresses" },
  sync: { name: "Sync", start: "Sync", running: "Syncing", steps: "nodes" },
};
