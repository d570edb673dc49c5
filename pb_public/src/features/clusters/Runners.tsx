import { useQuery } from "@tanstack/react-query";
import { route } from "@/api/client";
import type { Reply } from "@/api/types";
import { dotted } from "@/lib/text";
import { Age } from "@/ui/Age";
import { Panel } from "@/ui/Panel";
import { Status, type StatusProps } from "@/ui/Status";
import { Cell, type Column, Table } from "@/ui/Table";

/** Events announce that a runner starts or stops, but not each heartbeat, so "Last seen" is polled. */
const LAST_SEEN_MS = 20_000;

type Runner = Reply<"listRunners">["items"][number];

const states: Record<Runner["state"], StatusProps> = {
  serving: { label: "Serving", tone: "good" },
  troubled: { label: "Cannot work", tone: "bad" },
  stopped: { label: "Stopped", tone: "neutral" },
  silent: { label: "Not heard from", tone: "warning" },
};

const modes: Record<string, string> = {
  run: "One intent",
  follow: "Follows the cluster",
  worker: "Temporal worker",
  "": "Reports no troubles: an older release or a script",
};

const columns: Column<Runner>[] = [
  {
    header: "Runner",
    cell: ({ name, mode, account }) => (
      <Cell detail={dotted(modes[mode] ?? mode, account && `as ${account}`)}>
        <strong>{name}</strong>
      </Cell>
    ),
  },
  {
    header: "State",
    cell: ({ state, message }) => (
      <Cell detail={message && <span className="intent-detail">{message}</span>}>
        <Status {...states[state]} />
      </Cell>
    ),
  },
  { header: "Last seen", cell: ({ last_seen }) => <Age time={last_seen} /> },
];

/** The runners that a cluster has seen. Renders nothing if it has seen none. */
export function Runners({ cluster }: { cluster: string }) {
  const runners = useQuery({
    queryKey: ["runners", cluster],
    queryFn: ({ signal }) =>
      route<Reply<"listRunners">>(`/clusters/${cluster}/runners`, { signal }),
    refetchInterval: ({ state }) => (state.data?.items.length ? LAST_SEEN_MS : false),
  }).data?.items;
  if (!runners?.length) return null;

  const rows = runners.map((runner, index) => ({ ...runner, id: String(index) }));
  return (
    <Panel title="Runners">
      <Table label="Runners" columns={columns} rows={rows} />
    </Panel>
  );
}
