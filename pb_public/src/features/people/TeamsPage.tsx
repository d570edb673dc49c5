import "./people.css";
import { Plus, UsersRound } from "lucide-react";
import { canCreate } from "@/api/access";
import { userName } from "@/api/people";
import { useUser } from "@/api/session";
import type { Team, User } from "@/api/types";
import { plural } from "@/lib/text";
import { useListParams } from "@/lib/useListParams";
import { Button, TextButton } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Page } from "@/ui/Page";
import { RecordTable, useListPage } from "@/ui/RecordTable";
import { Empty } from "@/ui/States";
import { Badge, NoValue } from "@/ui/Status";
import type { Column } from "@/ui/Table";
import { TeamActions, TeamMembers } from "./TeamActions";
import { TeamForm } from "./TeamForm";

const MEMBERS_NAMED = 4;

function columns(me: User): Column<Team>[] {
  return [
    {
      header: "Team",
      sort: "name",
      cell: ({ name, members }) => (
        <>
          <strong>{name}</strong> {members.includes(me.id) && <Badge tone="info">Your team</Badge>}
        </>
      ),
    },
    { header: "Members", cell: (team) => <MemberNames team={team} /> },
    {
      header: "Owner",
      cell: ({ expand }) => (expand?.owner ? userName(expand.owner) : <NoValue />),
    },
  ];
}

function MemberNames({ team }: { team: Team }) {
  const open = useOpenDialog();
  const names = (team.expand?.members ?? []).map(userName).sort((a, b) => a.localeCompare(b));
  if (names.length === 0) return <span className="muted">Nobody yet</span>;
  return (
    <>
      {names.slice(0, MEMBERS_NAMED).join(", ")}{" "}
      {names.length > MEMBERS_NAMED && (
        <TextButton onClick={() => open(<TeamMembers team={team} />)}>
          and {plural(names.length - MEMBERS_NAMED, "other")}
        </TextButton>
      )}
    </>
  );
}

export function TeamsPage() {
  const me = useUser();
  const open = useOpenDialog();
  const teams = useListPage("teams", useListParams(), {
    sort: "name",
    perPage: 25,
    expand: "owner,members",
  });

  const add = canCreate(me) && (
    <Button variant="primary" icon={Plus} onClick={() => open(<TeamForm />)}>
      Add team
    </Button>
  );

  return (
    <Page
      title="Teams"
      description="Share a network or cluster with a team, and all of its members have access."
      actions={!teams.empty && add}
    >
      <RecordTable
        list={teams}
        label="Teams"
        noun="team"
        columns={columns(me)}
        actions={(team) => <TeamActions team={team} />}
        empty={
          <Empty icon={UsersRound} title="No teams yet" action={add}>
            {add
              ? "Group the people who work together, then share with all of them at once."
              : "A member or an administrator can create one."}
          </Empty>
        }
      />
    </Page>
  );
}
