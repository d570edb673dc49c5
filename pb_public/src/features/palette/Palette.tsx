import { Command } from "cmdk";
import { Search } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { errorMessage } from "@/api/errors";
import { useUser } from "@/api/session";
import { MAX_SEARCH } from "@/features/machines/filters";
import { Dialog, useCloseDialog } from "@/ui/Dialog";
import { Callout } from "@/ui/Status";
import { type Destination, useDestinations } from "./destinations";
import { recentPaths } from "./recents";

function Group({ heading, items }: { heading: string; items: Destination[] }) {
  const [, navigate] = useLocation();
  const close = useCloseDialog();
  if (items.length === 0) return null;

  function go(href: string) {
    close();
    navigate(href);
  }
  return (
    <Command.Group heading={heading}>
      {items.map(({ href, label, detail, icon: Icon }) => (
        <Command.Item key={href} value={href} onSelect={() => go(href)}>
          <Icon />
          <span>{label}</span>
          <span className="muted">{detail}</span>
        </Command.Item>
      ))}
    </Command.Group>
  );
}

/** Finds a machine, cluster, network or page, and goes there. */
export function Palette({ pages }: { pages: Destination[] }) {
  const [typed, setTyped] = useState("");
  const [chosen, setChosen] = useState("");
  const text = typed.trim();
  const { data: records = [], error, isPending } = useDestinations(text, recentPaths(useUser().id));

  const places = pages.filter(({ label }) => label.toLowerCase().includes(text.toLowerCase()));
  if (text) {
    const href = `/machines?${new URLSearchParams({ q: text })}`;
    places.push({ href, label: `Search all machines for “${text}”`, icon: Search });
  }
  // Until the answer is in, Enter would lead to whatever happened to be listed.
  const offered = isPending ? [] : [...records, ...places];
  const selected = offered.find(({ href }) => href === chosen) ?? offered[0];

  return (
    <Dialog title="Go to">
      <Command
        className="palette"
        label="Find a machine, cluster or network"
        shouldFilter={false}
        vimBindings={false}
        loop
        value={selected?.href ?? ""}
        onValueChange={setChosen}
      >
        <Command.Input
          className="control"
          placeholder="Name, address, MAC, serial, label, note, hardware"
          maxLength={MAX_SEARCH}
          value={typed}
          onValueChange={(value) => {
            setTyped(value);
            setChosen("");
          }}
        />
        {error && <Callout tone="bad">{errorMessage(error)}</Callout>}
        <Command.List label="Results" aria-busy={isPending}>
          <Group heading={text ? "Matches" : "Recent"} items={records} />
          <Group heading="Pages" items={isPending ? [] : places} />
        </Command.List>
        <p className="cell-detail" role="status">
          {isPending && "Searching… "}
          {text && !isPending && !error && records.length === 0 && "No record matches. "}
          <kbd>↑</kbd> <kbd>↓</kbd> choose, <kbd>Enter</kbd> opens, <kbd>Esc</kbd> closes
        </p>
      </Command>
    </Dialog>
  );
}
