import { useRef } from "react";
import { type Blocker, type Choice, decide, type Intent, type IntentParams } from "@/api/intents";
import { RequestDialog } from "@/features/requests/RequestDialog";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { TextField } from "@/ui/Form";
import { Panel } from "@/ui/Panel";
import { Callout } from "@/ui/Status";

const booleans: Record<string, boolean> = { true: true, false: false };

/** The params with one answer set. "machines.ID.install_disk" is that of a new cluster's member. */
function answered(params: IntentParams | null, param: string, text: string): IntentParams {
  const value = booleans[text] ?? text;
  const [, machine, name] = param.split(".");
  if (!name || !Array.isArray(params?.machines)) return { ...params, [param]: value };
  const machines = params.machines.map((member: IntentParams) =>
    member.machine === machine ? { ...member, [name]: value } : member,
  );
  return { ...params, machines };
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
  const { param, choices, message } = blocker;
  if (!param || !intent.may.cancel) return null;
  const ask = (choice?: Choice) => open(<Refile {...{ intent, param, message, choice }} />);
  return (
    <div className="intent-choices">
      {choices?.map((choice) => (
        <Button key={choice.value} small onClick={() => ask(choice)}>
          {choice.label || choice.value}
        </Button>
      ))}
      {!choices?.length && (
        <Button small onClick={() => ask()}>
          Answer
        </Button>
      )}
    </div>
  );
}

interface RefileProps {
  intent: Intent;
  param: string;
  message: string;
  /** Without one, the answer is typed. */
  choice?: Choice;
}

function Refile({ intent, param, message, choice }: RefileProps) {
  const { id, kind, cluster, machine, params } = intent;
  // If the new request is refused, a second try must not cancel again.
  const cancelled = useRef(false);

  async function request(answer = "") {
    if (!cancelled.current) await decide(id, "cancel");
    cancelled.current = true;
    return { kind, cluster, machine, params: answered(params, param, answer) };
  }

  return (
    <RequestDialog
      title="Request it again with this answer?"
      description="An intent cannot be edited, so this one is cancelled and a new one takes its place."
      action="Request again"
      request={({ answer }) => request(choice?.value ?? answer)}
    >
      <p>{message}</p>
      {choice ? (
        <p>
          <strong>{choice.label || choice.value}</strong>
        </p>
      ) : (
        <TextField label={param.split(".").at(-1) ?? param} name="answer" mono />
      )}
    </RequestDialog>
  );
}
