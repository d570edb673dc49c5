import "@/features/sharing/sharing.css";
import { Database } from "lucide-react";
import type { Reply, User } from "@/api/types";
import { Panel, PanelNote } from "@/ui/Panel";
import { Loaded } from "@/ui/States";
import { Callout, Status } from "@/ui/Status";
import { Cell } from "@/ui/Table";
import { useAccountReview } from "./useAccountReview";

type DashboardAccount = Reply<"reviewAccounts">["dashboard"][number];

function Account({ account: { email, user, closed } }: { account: DashboardAccount }) {
  const detail = !user
    ? "Nothing on this page locks it out."
    : closed
      ? "Its user is disabled, or no longer an admin."
      : "Gets that user's password and second factor, and is locked out with them.";
  return (
    <li>
      <Database />
      <div className="share-name">
        <Cell detail={detail}>{email}</Cell>
      </div>
      {!user && <Status tone="warning" label="Follows no user" />}
      {user && (
        <Status tone={closed ? "neutral" : "good"} label={closed ? "Closed" : "Follows its user"} />
      )}
    </li>
  );
}

/** PocketBase's superusers. They have every right, and are not in the list of users. */
export function DashboardAccounts() {
  return (
    <Panel title="Dashboard accounts">
      <Loaded query={useAccountReview()}>
        {({ dashboard }) =>
          dashboard.length === 0 ? (
            <PanelNote>
              Nobody can open the dashboard at <code>/_/</code>. To make an account, run{" "}
              <code>talos-manager superuser create</code> on the server.
            </PanelNote>
          ) : (
            <>
              {dashboard.some(({ user }) => !user) && (
                <Callout tone="warning">
                  A dashboard account opens <code>/_/</code> with every right. To lock out one that
                  follows no user, run <code>talos-manager superuser update</code> or{" "}
                  <code>delete</code> on the server.
                </Callout>
              )}
              <ul className="share-list card">
                {dashboard.map((account) => (
                  <Account key={account.id} account={account} />
                ))}
              </ul>
            </>
          )
        }
      </Loaded>
    </Panel>
  );
}

/** Tells a dialog's reader what becomes of the user's dashboard account, if they have one. */
export function DashboardNote({ user, effect }: { user: User; effect: string }) {
  const accounts = useAccountReview().data?.dashboard ?? [];
  if (accounts.some((account) => account.user === user.id)) {
    return <Callout tone="info">The dashboard account that follows this user {effect}.</Callout>;
  }
  const apart = accounts.find(({ email }) => email.toLowerCase() === user.email.toLowerCase());
  return (
    apart && (
      <Callout tone="warning">
        The dashboard account {apart.email} does not follow this user. It keeps its password and
        every right.
      </Callout>
    )
  );
}
