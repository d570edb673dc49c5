import { Boxes, Lock, Network, Plus, Radar } from "lucide-react";
import { Link } from "wouter";
import { canCreate } from "@/api/access";
import { useUser } from "@/api/session";
import { NetworkForm } from "@/features/networks/NetworkForm";
import { Button } from "@/ui/Button";
import { useOpenDialog } from "@/ui/Dialog";
import { Empty } from "@/ui/States";

/** The next step for an install that knows no machine and no cluster. */
export function FirstSteps({ hasNetwork }: { hasNetwork: boolean }) {
  const open = useOpenDialog();
  if (!canCreate(useUser())) {
    return (
      <Empty icon={Lock} title="No machines to show">
        They appear once a network or cluster that has some is shared with you. Ask its owner or an
        administrator.
      </Empty>
    );
  }
  const addNetwork = (
    <Button variant="primary" icon={Plus} onClick={() => open(<NetworkForm />)}>
      Add network
    </Button>
  );
  const scan = (
    <Link className="button" data-variant="primary" href="/networks">
      Go to networks
    </Link>
  );
  const addCluster = (
    <Link className="button" href="/clusters">
      Go to clusters
    </Link>
  );
  return (
    <div className="home-steps">
      {hasNetwork ? (
        <Empty icon={Radar} title="Scan your network" action={scan}>
          No Talos host has been seen yet. A scan finds blank machines and cluster nodes alike.
        </Empty>
      ) : (
        <Empty icon={Network} title="Start with a network" action={addNetwork}>
          Add the subnet that your Talos machines boot in, then scan it to find them.
        </Empty>
      )}
      <Empty icon={Boxes} title="Already running a cluster?" action={addCluster}>
        Provide its talosconfig, and its members, roles and versions are read for you.
      </Empty>
    </div>
  );
}
