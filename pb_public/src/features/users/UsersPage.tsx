import "./users.css";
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
import { Status } from "@/ui/Status";
import type { Column } from "@/ui/Table";
import { roles } from "./roles";
import { UserActions } from "./UserActions";
import { AddPerson, AddServiceAccount } from "./UserForms";
import { UserName } from "./UserName";

const columns: Column<User>[] = [
  { header: "User", sort: "name", cell: (user) => <UserName user={user} plain /> },
  { header: "Role", sort: "role", cell: ({ role }) => roles[role].label },
  {
    header: "Status",
    sort: "disabled",
    cell: ({ disabled }) =>
      disabled ? (
        <Status tone="neutral" label="Disabled" />
      ) : (
        <Status tone="good" label="Enabled" />
      ),
  },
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
    </Page>
  );
}
