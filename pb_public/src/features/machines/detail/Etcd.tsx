import type { Etcd } from "@/api/types";
import { Badge, Callout } from "@/ui/Status";
import { known, knownId, Lines, Listing } from "./parts";

export function EtcdView({ data }: { data: Etcd }) {
  const nameOf = (id: string) => data.members?.find((member) => member.id === id)?.hostname || id;
  const problems = [
    ...(data.leader_id ? [] : ["This member knows of no leader."]),
    ...(data.alarms ?? []).map(({ alarm, member_id }) => `Alarm ${alarm} on ${nameOf(member_id)}.`),
    ...(data.errors ?? []),
  ];
  return (
    <>
      {[...new Set(problems)].map((problem) => (
        <Callout key={problem} tone="bad">
          {problem}
        </Callout>
      ))}
      <Listing
        label="etcd members"
        rows={data.members}
        none="Unknown: etcd listed no members."
        columns={[
          {
            header: "Member",
            cell: ({ id, hostname }) => (
              <div className="row">
                <strong>{known(hostname)}</strong>
                {id === data.member_id && <Badge tone="info">This machine</Badge>}
              </div>
            ),
          },
          {
            header: "Role",
            cell: ({ id, learner }) => {
              if (learner) return <Badge tone="warning">Learner</Badge>;
              return id === data.leader_id ? <Badge tone="good">Leader</Badge> : "Voter";
            },
          },
          { header: "ID", cell: ({ id }) => knownId(id) },
          { header: "Addresses", cell: ({ addresses }) => <Lines items={addresses} /> },
        ]}
      />
    </>
  );
}
