import type { Blocker, Choice, Intent, IntentParams } from "@/api/intents";
import { splitList } from "@/lib/text";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Panel } from "@/ui/Panel";
import { Callout } from "@/ui/Status";
import { AcceptRisk, mayRefile, Refile } from "./Refile";

const booleans: Record<string, boolean> = { true: true, false: false };

/** In a new cluster, each member has these of its own. */
const MEMBER_PARAMS = ["install_disk", "hostname", "schematic"];

const ACKNOWLEDGE: Choice = { value: "true", label: "I have checked it" };

/** An answer adds to these. */
const LIST_PARAMS = ["no_drain", "via"];

/** Returns the function that sets an answer in the params, if it is clear where that belongs. */
function answering(params: IntentParams | null, { param, machine }: Blocker) {
  if (!param) return undefined;
  if (LIST_PARAMS.includes(param)) {
    const earlier = [params?.[param] ?? []].flat();
    return (text: string) => ({ ...params, [param]: [...earlier, ...splitList(text)] });
  }
  if (param === "schematics") {
    if (!machine) return undefined;
    return (text: string) => ({
      ...params,
      schematics: { ...Object(params?.schematics), [machine]: text },
    });
  }
  const set = (target: IntentParams | null, text: string) => ({
    ...target,
    [param]: booleans[text] ?? text,
  });
  const members = params?.machines;
  if (!Array.isArray(members) || !MEMBER_PARAMS.includes(param))
    return (text: string) => set(params, text);

  const asked =
    members.length === 1 ? members[0] : members.find((member) => member.machine === machine);
  if (!asked) return undefined;
  return (text: string) => ({
    ...params,
    machines: members.map((member) => (member === asked ? set(member, text) : member)),
  });
}

/** What keeps a plan from being approved, with the answers to those that are questions. */
export function Blockers({ intent }: { intent: Intent }) {
  const blockers = intent.plan?.blockers;
  if (!blockers?.length) return null;
  return (
    <Panel title="Blockers" aside={<span className="muted">It cannot be approved as it is.</span>}>
      {blockers.map((blocker) => (
        <Callout key={blocker.message} tone="bad">
          {blocker.message}
          <Answers intent={intent} blocker={blocker} />
          {/* A danger that several nodes share is accepted once. */}
          {blocker === blockers.findLast(({ code }) => code === blocker.code) && (
            <AcceptRisk intent={intent} risk={blocker} all={blockers} />
          )}
        </Callout>
      ))}
    </Panel>
  );
}

function Answers({ intent, blocker }: { intent: Intent; blocker: Blocker }) {
  const open = useOpenDialog();
  const choices = blocker.choices ?? (blocker.param === "acknowledge_unknown" ? [ACKNOWLEDGE] : []);
  const answered = answering(intent.params, blocker);
  if (!answered || !mayRefile(intent)) return null;
  const ask = (choice?: Choice) => open(<Refile {...{ intent, blocker, answered, choice }} />);
  return (
    <div className="intent-choices">
      {choices.map((choice) => (
        <Button key={choice.value} small onClick={() => ask(choice)}>
          {choice.label || choice.value}
        </Button>
      ))}
      {choices.length === 0 && (
        <Button small onClick={() => ask()}>
          Answer
        </Button>
      )}
    </div>
  );
}
