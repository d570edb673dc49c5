import { OPEN_INTENTS } from "@/api/intents";
import { allOf, useAll, where } from "@/api/records";
import type { Intent } from "@/api/types";
import { Panel } from "@/ui/Panel";
import { listOptions } from "./IntentList";
import { intentTitle } from "./kinds";
import { IntentLinks } from "./OpenIntents";

/** The open intents that wait for this one. */
function useFollowers({ id }: Intent): Intent[] {
  const filter = allOf(OPEN_INTENTS, where("after.id ?= {:id}", { id }));
  return useAll("intents", { ...listOptions, filter, sort: "created" }).data ?? [];
}

/** Says what else ends if this intent is cancelled; "" if nothing does. */
export function useAlsoCancelled(intent: Intent): string {
  const titles = useFollowers(intent).map((follower) => `“${intentTitle(follower)}”`);
  if (titles.length === 0) return "";
  return `What waits for it is cancelled too: ${titles.join(", ")}, and any intent after that.`;
}

/** The intents that must be done before this one can start. */
export function WaitsFor({ intent }: { intent: Intent }) {
  const before = intent.after.map((id) => where("id = {:id}", { id })).join(" || ");
  const filter = allOf(OPEN_INTENTS, before);
  const intents = useAll("intents", { ...listOptions, filter, sort: "created" }).data;
  if (!intents?.length) return null;
  return (
    <Panel title="Waits for">
      <IntentLinks label="Earlier intents" intents={intents} />
    </Panel>
  );
}

export function FollowedBy({ intent }: { intent: Intent }) {
  const intents = useFollowers(intent);
  if (intents.length === 0) return null;
  return (
    <Panel title="Followed by">
      <IntentLinks label="Later intents" intents={intents} />
    </Panel>
  );
}
