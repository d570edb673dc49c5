import { useState } from "react";
import { Link } from "wouter";
import { refresh } from "@/api/client";
import { Creation } from "@/api/creating";
import { startRun } from "@/features/runs/api";
import { joinList, plural, splitList } from "@/lib/text";
import { Button } from "@/ui/Button";
import { Dialog, DialogActions } from "@/ui/Dialog";
import { Form, Submit } from "@/ui/Form";
import { AddedCard, ContextCard, type Draft } from "./ContextCard";
import { TalosconfigInput } from "./TalosconfigInput";
import { proposedContext, type Talosconfig } from "./talosconfig";

/** Onboards one or several contexts of a talosconfig, and gives each its first sync. */
export function AddClusters() {
  const [file, setFile] = useState<Talosconfig>();
  return (
    <Dialog
      wide
      title="Add clusters"
      description={
        file
          ? "Each context that you choose becomes a cluster. The others are not kept."
          : "Provide a talosconfig. The server only ever reads your nodes with it."
      }
    >
      {file ? (
        <ChooseContexts file={file} onBack={() => setFile(undefined)} />
      ) : (
        <TalosconfigInput onRead={setFile} />
      )}
    </Dialog>
  );
}

function initialDrafts(file: Talosconfig): Draft[] {
  const proposed = proposedContext(file);
  return file.contexts.map((context) => ({
    context,
    selected: context === proposed,
    name: context.name,
    endpoints: joinList(context.endpoints),
    site: "",
  }));
}

function ChooseContexts({ file, onBack }: { file: Talosconfig; onBack: () => void }) {
  const [drafts, setDrafts] = useState(() => initialDrafts(file));
  const [creations] = useState(() => new Map<string, Creation<"clusters">>());
  const open = drafts.filter(({ cluster, context }) => !cluster && !context.problem);
  const chosen = open.filter(({ selected }) => selected);
  const anyAdded = drafts.some(({ cluster }) => cluster);

  function update({ context }: Draft, change: Partial<Draft>) {
    setDrafts((all) => all.map((one) => (one.context === context ? { ...one, ...change } : one)));
  }

  // Each context fails alone, and can be corrected and sent again while the others sync.
  async function onboard(draft: Draft) {
    const creation = creations.get(draft.context.name) ?? new Creation("clusters");
    creations.set(draft.context.name, creation);
    try {
      const cluster = await creation.save({
        name: draft.name,
        talosconfig: file.content,
        context: draft.context.name,
        endpoints: splitList(draft.endpoints),
        site: draft.site,
      });
      void refresh(["clusters"]);
      update(draft, { cluster, error: undefined });
      if (!cluster.site) update(draft, { runId: (await startRun("sync", cluster.id)).id });
    } catch (error) {
      update(draft, { error });
    }
  }

  function selectAll() {
    for (const draft of open) update(draft, { selected: true });
  }

  return (
    <Form onSubmit={() => Promise.all(chosen.map(onboard))}>
      {open.length > 1 && (
        <div className="context-heading">
          <span className="muted">{plural(drafts.length, "context")} in this file</span>
          <Button small onClick={selectAll}>
            Select all
          </Button>
        </div>
      )}
      {drafts.map((draft) =>
        draft.cluster ? (
          <AddedCard key={draft.context.name} draft={draft} cluster={draft.cluster} />
        ) : (
          <ContextCard
            key={draft.context.name}
            draft={draft}
            onChange={(change) => update(draft, change)}
          />
        ),
      )}
      <DialogActions closeLabel={anyAdded ? "Close" : "Cancel"}>
        {!anyAdded && <Button onClick={onBack}>Back</Button>}
        {anyAdded && chosen.length === 0 ? (
          <Link className="button" data-variant="primary" href="/machines">
            View machines
          </Link>
        ) : (
          <Submit disabled={chosen.length === 0}>
            {chosen.length > 1 ? `Add ${chosen.length} clusters` : "Add cluster"}
          </Submit>
        )}
      </DialogActions>
    </Form>
  );
}
