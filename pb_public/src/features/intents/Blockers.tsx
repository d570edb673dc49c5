import { useRef } from "react";
import { canEdit } from "@/api/access";
import { collection } from "@/api/client";
import { type Blocker, type Choice, decide, type Intent, type IntentParams } from "@/api/intents";
import { where } from "@/api/records";
import { RequestDialog } from "@/features/requests/RequestDialog";
import { splitList } from "@/lib/text";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { TextField } from "@/ui/Form";
import { Panel } from "@/ui/Panel";
import { Callout } from "@/ui/Status";
import { useCancelledAlong } from "./Sequence";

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
        </Callout>
      ))}
    </Panel>
  );
}

function Answers({ intent, blocker }: { intent: Intent; blocker: Blocker }) {
  const open = useOpenDialog();
  const choices = blocker.choices ?? (blocker.param === "acknowledge_unknown" ? [ACKNOWLEDGE] : []);
  const answered = answering(intent.params, blocker);
  if (!answered || !intent.may.cancel || !canEdit(intent.expand?.cluster?.access ?? ""))
    return null;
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

interface RefileProps {
  intent: Intent;
  blocker: Blocker;
  answered: (text: string) => IntentParams;
  /** Without one, the answer is typed. */
  choice?: Choice;
}

/** The server keeps the patch of an assignment as the machine's, and deletes it on cancelling. */
async function ownPatch({ kind, machine }: Intent): Promise<IntentParams> {
  if (kind !== "add_node") return {};
  const filter = where("machine = {:machine} && name = 'own'", { machine });
  const [patch] = await collection("patches").getFullList({ filter });
  return patch ? { patch: patch.body } : {};
}

function Refile({ intent, blocker: { param = "", message }, answered, choice }: RefileProps) {
  const { id, kind, cluster, machine } = intent;
  const along = useCancelledAlong(intent);
  // Set once it is cancelled. If the new request is refused, a second try must not cancel again.
  const carried = useRef<IntentParams>(undefined);

  async function request(answer = "") {
    if (!carried.current) {
      const patch = await ownPatch(intent);
      await decide(id, "cancel");
      carried.current = patch;
    }
    return { kind, cluster, machine, params: { ...answered(answer), ...carried.current } };
  }

  return (
    <RequestDialog
      title="Request it again with this answer?"
      description="An intent cannot be edited, so this one is cancelled and a new one takes its place."
      action="Request again"
      request={({ answer }) => request(choice?.value ?? answer)}
    >
      {along && <Callout tone="warning">{along}</Callout>}
      <p>{message}</p>
      {choice ? (
        <p>
          <strong>{choice.label || choice.value}</strong>
        </p>
      ) : (
        <TextField label="Answer" name="answer" mono hint={`Sets the parameter ${param}.`} />
      )}
    </RequestDialog>
  );
}
