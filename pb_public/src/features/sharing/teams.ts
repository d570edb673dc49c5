import { userName } from "@/api/people";
import { useAll } from "@/api/records";
import { plural } from "@/lib/text";

/** What to call each team, by id and in order. Teams of one name also say whose they are. */
export function useTeamNames(): Map<string, string> {
  const teams = useAll("teams", { expand: "owner", sort: "name,created" }).data ?? [];
  const names = teams.map(({ name }) => name);
  const described = teams.map(({ name, members, expand }) => {
    if (!occursTwice(name, names)) return name;
    const owner = expand?.owner ? userName(expand.owner) : "nobody";
    return `${name} (owned by ${owner}, ${plural(members.length, "member")})`;
  });
  return new Map(
    teams.map(({ id }, index) => {
      const name = described[index] ?? "";
      return [id, occursTwice(name, described) ? `${name} #${id.slice(0, 5)}` : name];
    }),
  );
}

function occursTwice(name: string, names: string[]): boolean {
  return names.filter((other) => other.toLowerCase() === name.toLowerCase()).length > 1;
}
