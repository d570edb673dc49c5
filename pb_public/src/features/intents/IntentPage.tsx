import { Link, useParams } from "wouter";
import { isOpen } from "@/api/intents";
import { machineName } from "@/api/machines";
import { userName } from "@/api/people";
import { useRecord } from "@/api/records";
import type { Intent, Timestamp, User } from "@/api/types";
import { Age } from "@/ui/Age";
import { Page } from "@/ui/Page";
import { PanelNote, Tiles } from "@/ui/Panel";
import { Loaded } from "@/ui/States";
import { NoValue, Status } from "@/ui/Status";
import { Breadcrumb } from "@/ui/TabbedPage";
import { Cell } from "@/ui/Table";
import { Blockers } from "./Blockers";
import { FollowedBy, WaitsFor } from "./Dependencies";
import { IntentActions } from "./IntentActions";
import { intentTitle, kindOf } from "./kinds";
import { NextStep } from "./NextStep";
import { Params } from "./Params";
import { AcceptedRisks, PlanDetails, Warnings } from "./Plan";
import { Rollout } from "./rollout/Rollout";
import { Steps } from "./Steps";
import { statusOfIntent } from "./states";

export function IntentPage() {
  const { id = "" } = useParams();
  return (
    <Loaded
      query={useRecord("intents", id, {
        expand: "cluster,machine,machines,requested_by,approved_by",
      })}
    >
      {(intent) => (
        <>
          <Breadcrumb label="Intents" href="/intents" />
          <Page
            title={intentTitle(intent)}
            description={intent.plan?.summary}
            actions={<IntentActions intent={intent} />}
          >
            <Summary intent={intent} />
            <NextStep intent={intent} />
            {intent.waiting && <WaitsFor intent={intent} />}
            {isOpen(intent) && <Blockers intent={intent} />}
            <AcceptedRisks intent={intent} />
            {/* Before the start, the warnings matter most; after it, the progress. */}
            {!intent.started && <Warnings intent={intent} />}
            {kindOf(intent.kind).rolls ? <Rollout intent={intent} /> : <Steps intent={intent} />}
            {intent.started && <Warnings intent={intent} />}
            {intent.plan && <PlanDetails plan={intent.plan} />}
            {intent.plan && cannotSeeDiffs(intent) && (
              <PanelNote>
                Config changes are shown only to the cluster's editors and operators.
              </PanelNote>
            )}
            <FollowedBy intent={intent} />
            <Params intent={intent} />
          </Page>
        </>
      )}
    </Loaded>
  );
}

function cannotSeeDiffs({ expand }: Intent): boolean {
  return expand?.cluster?.access === "viewer" && !expand.cluster.can_operate;
}

function WhoAndWhen({ user, time }: { user?: User; time: Timestamp }) {
  if (!user && !time) return <NoValue />;
  return (
    <Cell detail={time && <Age time={time} />}>{user ? userName(user) : "A former user"}</Cell>
  );
}

function Summary({ intent }: { intent: Intent }) {
  const { cluster, machine, requested_by, approved_by } = intent.expand ?? {};
  return (
    <Tiles
      tiles={{
        State: (
          <Cell detail={intent.finished && <Age time={intent.finished} />}>
            <span role="status">
              <Status {...statusOfIntent(intent)} />
            </span>
          </Cell>
        ),
        Cluster: cluster ? (
          <Link href={`/clusters/${cluster.id}`}>{cluster.name}</Link>
        ) : intent.cluster_name ? (
          `${intent.cluster_name} (deleted)`
        ) : (
          <NoValue />
        ),
        ...(machine && {
          Machine: <Link href={`/machines/${machine.id}`}>{machineName(machine)}</Link>,
        }),
        "Requested by": <WhoAndWhen user={requested_by} time={intent.created} />,
        "Approved by": <WhoAndWhen user={approved_by} time={intent.approved_at} />,
        Runner: (
          <Cell
            detail={
              intent.started && (
                <>
                  Started <Age time={intent.started} />
                </>
              )
            }
          >
            {intent.runner || <NoValue />}
          </Cell>
        ),
      }}
    />
  );
}
