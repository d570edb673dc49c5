import { Terminal } from "lucide-react";
import { Link } from "wouter";
import type { Run } from "@/api/types";
import { Button } from "@/ui/Button";
import { Copyable } from "@/ui/Copyable";
import { Dialog, DialogActions, useOpenDialog } from "@/ui/Dialog";
import { useLiveRunId } from "./api";
import { runWords } from "./outcomes";
import { RunReport } from "./RunReport";

interface SiteProps {
  kind: Run["kind"];
  /** A network or cluster that the server cannot reach. */
  target: { id: string; name: string; site: string };
}

const variants = {
  scan: { flags: "", every: "5m" },
  sync: { flags: " --talosconfig ~/.talos/config", every: "10m" },
};

/** Anyone who edits a record can name its site, so the name must reach the shell as one word. */
function shellWord(text: string): string {
  return /^[\w.:/@+-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** The commands to run at a site, and the run that they start as it happens. */
export function SiteCommand({ kind, target: { id, site } }: SiteProps) {
  const { flags, every } = variants[kind];
  const runId = useLiveRunId(kind, id);
  return (
    <>
      <p>
        On a host at <strong>{site}</strong>, log in once with an{" "}
        <Link href="/account">API token</Link>:
      </p>
      <Copyable noun="the login command" text={`talos-manager login --server ${location.origin}`} />
      <p>Then {kind} from there:</p>
      <Copyable
        noun={`the ${kind} command`}
        text={`talos-manager ${kind} --site ${shellWord(site)}${flags}`}
      />
      <p className="muted">
        Add <code>--every {every}</code> to keep it running. Progress and the report appear here.
      </p>
      {runId && <RunReport runId={runId} />}
    </>
  );
}

/** Takes the place of the button that starts a run. */
export function SiteButton(props: SiteProps) {
  const open = useOpenDialog();
  const { name } = runWords[props.kind];
  const dialog = (
    <Dialog
      wide
      title={`${name} ${props.target.name} from its site`}
      description="It is out of this server's reach."
    >
      <SiteCommand {...props} />
      <DialogActions closeLabel="Close" />
    </Dialog>
  );
  return (
    <Button small icon={Terminal} onClick={() => open(dialog)}>
      {name} command
    </Button>
  );
}
