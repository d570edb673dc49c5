import "./people.css";
import { Bot, Plus, SearchX } from "lucide-react";
import { where } from "@/api/records";
import type { User } from "@/api/types";
import { useListParams } from "@/lib/useListParams";
import { Age } from "@/ui/Age";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Page } from "@/ui/Page";
import { RecordTable, useListPage } from "@/ui/RecordTable";
import { Empty } from "@/ui/States";
import { Badge, Callout, Status } from "@/ui/Status";
import type { Column } from "@/ui/Table";
import { DashboardAccounts } from "./DashboardAccounts";
import { roles } from "./roles";
import { UserActions } from "./UserActions";
import { AddPerson, AddServiceAccount } from "./UserForms";
import { UserName } from "./UserName";
import { useAccountReview } from "./useAccountReview";

function UserStatus({ user: { disabled, email, second_factor } }: { user: User }) {
  const shared = useAccountReview().data?.same_email.includes(email);
  return (
    <div className="row">
      <Status tone={disabled ? "neutral" : "good"} label={disabled ? "Disabled" : "Enabled"} />
      {second_factor && <Badge>Second factor</Badge>}
      {shared && <Badge tone="warning">Same email as another</Badge>}
    </div>
  );
}

const columns: Column<User>[] = [
  { header: "User", sort: "name", cell: (user) => <UserName user={user} plain /> },
  { header: "Role", sort: "role", cell: ({ role }) => roles[role].label },
  { header: "Status", sort: "disabled", cell: (user) => <UserStatus user={user} /> },
  { header: "Added", sort: "created", cell: ({ created }) => <Age time={created} /> },
];

export function UsersPage() {
  const open = useOpenDialog();
  const params = useListParams();
  const text = params.get("q").trim();
  const users = useListPage("users", params, {
    sort: "name",
    perPage: 50,
    filter: text && where("name ~ {:text} || email ~ {:text}", { text }),
  });
  const sameEmail = useAccountReview().data?.same_email ?? [];

  return (
    <Page
      title="Users"
      description="The people who can sign in, and the accounts that programs use."
      actions={
        <>
          <Button icon={Bot} onClick={() => open(<AddServiceAccount />)}>
            Add service account
          </Button>
          <Button variant="primary" icon={Plus} onClick={() => open(<AddPerson />)}>
            Add person
          </Button>
        </>
      }
    >
      {sameEmail.length > 0 && (
        <Callout tone="warning">
          These emails differ only in capitals: {sameEmail.join(", ")}. Each signs in only as it is
          spelt. Change or remove one of each pair.
        </Callout>
      )}
      <input
        type="search"
        className="control user-search"
        aria-label="Search users"
        aria-keyshortcuts="/"
        placeholder="Find by name or email"
        value={params.get("q")}
        onChange={(event) => params.set("q", event.target.value)}
      />
      <RecordTable
        list={users}
        label="Users"
        noun="user"
        columns={columns}
        actions={(user) => <UserActions user={user} />}
        empty={
          <Empty
            icon={SearchX}
            title="Nobody matches"
            action={<Button onClick={params.clear}>Clear the search</Button>}
          >
            No name or email contains “{text}”.
          </Empty>
        }
      />
      <DashboardAccounts />
    </Page>
  );
}
