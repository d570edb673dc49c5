import { useQuery } from "@tanstack/react-query";
import { Bot, User } from "lucide-react";
import { route } from "@/api/client";
import { useUser } from "@/api/session";
import type { Grant, Holder } from "@/api/types";
import { Panel } from "@/ui/Panel";
import { Loaded } from "@/ui/States";
import { Badge } from "@/ui/Status";
import { Cell } from "@/ui/Table";
import { levelNames, type ShareTarget } from "./target";
import { useTeamNames } from "./teams";

function describe({ kind, level, team, team_name }: Grant, teams: Map<string, string>): string {
  return {
    owner: "Owns it",
    admin: "Administrator",
    operator: "Operator of the cluster",
    share: `Own share (${level})`,
    team: `Team ${teams.get(team) ?? team_name} (${level})`,
  }[kind];
}

/** Everyone who has access, with the level that results and each reason for it. */
export function Holders({ target: { kind, id } }: { target: ShareTarget }) {
  const me = useUser().id;
  const teams = useTeamNames();
  const holders = useQuery({
    queryKey: ["shares", "holders", id],
    queryFn: ({ signal }) => route<Holder[]>(`/${kind}s/${id}/access`, { signal }),
  });
  return (
    <Panel title="Who has access">
      <Loaded query={holders}>
        {(list) => (
          <ul className="share-list card">
            {list.map(({ user, name, email, disabled, service, level, through }) => (
              <li key={user}>
                {service ? <Bot /> : <User />}
                <div className="share-name">
                  <Cell detail={through.map((path) => describe(path, teams)).join(" · ")}>
                    {name || email} {name && !service && <span className="muted">{email}</span>}{" "}
                    {user === me && <Badge tone="info">You</Badge>}
                    {service && <Badge>Service account</Badge>}
                  </Cell>
                </div>
                {disabled ? <Badge tone="warning">Disabled</Badge> : levelNames[level]}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Panel>
  );
}
