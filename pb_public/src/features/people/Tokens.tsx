import "./people.css";
import { KeyRound, Plus } from "lucide-react";
import { deleteRecord, useAll, where } from "@/api/records";
import { useUser } from "@/api/session";
import type { ApiToken, User } from "@/api/types";
import { DAY_MS, parseTime } from "@/lib/time";
import { Age } from "@/ui/Age";
import { Button } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { useOpenDialog } from "@/ui/Dialog";
import { Empty, Loaded } from "@/ui/States";
import { Status } from "@/ui/Status";
import { Cell, type Column, Table } from "@/ui/Table";
import { CreateToken } from "./CreateToken";

const EXPIRING_MS = 7 * DAY_MS;

function TokenStatus({ token }: { token: ApiToken }) {
  const left = parseTime(token.expires).getTime() - Date.now();
  if (left <= 0) return <Status tone="neutral" label="Expired" />;
  if (left < EXPIRING_MS) return <Status tone="warning" label="Expires soon" />;
  return <Status tone="good" label="Active" />;
}

const columns: Column<ApiToken>[] = [
  {
    header: "Token",
    cell: ({ name, prefix }) => (
      <Cell detail={<span className="mono">{prefix}…</span>}>
        <strong>{name}</strong>
      </Cell>
    ),
  },
  { header: "Status", cell: (token) => <TokenStatus token={token} /> },
  { header: "Last used", cell: ({ last_used }) => <Age time={last_used} /> },
  { header: "Expires", cell: ({ expires }) => <Age time={expires} /> },
  { header: "Created", cell: ({ created }) => <Age time={created} /> },
];

/** A user's API tokens. People make their own; admins make those of service accounts. */
export function Tokens({ user }: { user: User }) {
  const open = useOpenDialog();
  const own = user.id === useUser().id;
  const tokens = useAll("api_tokens", {
    filter: where("user = {:id}", { id: user.id }),
    sort: "-created",
  });

  const create = (own || user.service) && !user.disabled && (
    <Button variant="primary" icon={Plus} onClick={() => open(<CreateToken user={user} />)}>
      Create token
    </Button>
  );
  const purpose = user.disabled
    ? "No token works while the account is disabled."
    : create
      ? `A token lets a script or the command line act with ${own ? "your" : "this account's"} access.`
      : "People create their own tokens. You can revoke them here.";

  return (
    <Loaded query={tokens}>
      {(rows) =>
        rows.length === 0 ? (
          <Empty icon={KeyRound} title="No API tokens" action={create}>
            {purpose}
          </Empty>
        ) : (
          <>
            <div className="row token-bar">
              <p className="muted">{purpose}</p>
              {create}
            </div>
            <Table
              label="API tokens"
              columns={columns}
              rows={rows}
              actions={(token) => <RevokeButton token={token} />}
            />
          </>
        )
      }
    </Loaded>
  );
}

function RevokeButton({ token: { id, name } }: { token: ApiToken }) {
  const open = useOpenDialog();
  const confirm = (
    <Confirm
      title={`Revoke ${name}?`}
      consequences={["Whatever uses this token is refused from now on.", "This cannot be undone."]}
      action="Revoke token"
      done={`Revoked ${name}.`}
      onConfirm={() => deleteRecord("api_tokens", id)}
    />
  );
  return (
    <Button small aria-label={`Revoke ${name}`} onClick={() => open(confirm)}>
      Revoke
    </Button>
  );
}
