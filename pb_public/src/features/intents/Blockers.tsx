import type {
  Blocker,
  Choice,
  Intent,
  IntentKind,
  IntentParams,
  ParamsOf,
  Schemas,
} from "@/api/types";
import { splitList } from "@/lib/text";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Panel } from "@/ui/Panel";
import { Callout } from "@/ui/Status";
import { AcceptRisk, mayRequestAgain, RequestAgain } from "./RequestAgain";

const booleans: Record<string, boolean> = { true: true, false: false };

/** The names of the params, of any kind, whose values have this type. */
type ParamOfType<Value> = {
  [Kind in IntentKind]: keyof {
    [Name in keyof ParamsOf<Kind> as NonNullable<ParamsOf<Kind>[Name]> extends Value
      ? string extends Name
        ? never
        : Name
      : never]: true;
  };
}[IntentKind];

// These do not compile unless they name exactly the params in docs/openapi.yaml.
const LIST_PARAMS: Record<ParamOfType<string[]>, true> = { no_drain: true, via: true };
const BY_MACHINE_PARAMS: Record<ParamOfType<Record<string, string>>, true> = { schematics: true };
const MEMBER_PARAMS: Record<keyof Schemas["NewMember"], true> = {
  machine: true,
  role: true,
  install_disk: true,
  hostname: true,
  schematic: true,
  like: true,
};

/** The runner asks this question without offering choices. */
const ACKNOWLEDGE: ParamOfType<boolean> = "acknowledge_unknown";

/** Returns the function that writes an answer into the params, or undefined if its place is unclear. */
function answerSetter(params: IntentParams | null, { param, machine }: Blocker) {
  if (!param) return undefined;
  if (param in LIST_PARAMS) {
    const earlier = [params?.[param] ?? []].flat();
    return (text: string) => ({ ...params, [param]: [...earlier, ...splitList(text)] });
  }
  if (param in BY_MACHINE_PARAMS) {
    if (!machine) return undefined;
    return (text: string) => ({
      ...params,
      [param]: { ...Object(params?.[param]), [machine]: text },
    });
  }
  const set = (target: IntentParams | null, text: string) => ({
    ...target,
    [param]: booleans[text] ?? text,
  });
  const members = params?.machines;
  if (!Array.isArray(members) || !(param in MEMBER_PARAMS))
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
          {/* A risk that several nodes share gets one button. */}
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
  const implied =
    blocker.param === ACKNOWLEDGE ? [{ value: "true", label: "I have checked it" }] : [];
  const choices = blocker.choices ?? implied;
  const answered = answerSetter(intent.params, blocker);
  if (!answered || !mayRequestAgain(intent)) return null;
  const ask = (choice?: Choice) =>
    open(<RequestAgain {...{ intent, blocker, answered, choice }} />);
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
