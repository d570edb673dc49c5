import "./Panel.css";
import { type ReactNode, useId } from "react";

interface PanelProps {
  title: string;
  /** A link or a remark at the end of the heading's line. */
  aside?: ReactNode;
  children: ReactNode;
}

/** A titled part of a page. */
export function Panel({ title, aside, children }: PanelProps) {
  const id = useId();
  return (
    <section className="panel" aria-labelledby={id}>
      <div className="panel-heading">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** A row of a page's key facts, by name. */
export function Tiles({ tiles }: { tiles: Record<string, ReactNode> }) {
  return (
    <dl className="tiles">
      {Object.entries(tiles).map(([name, value]) => (
        <div key={name} className="card">
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Stands in for a panel's content when there is none. */
export function PanelNote({ children }: { children: ReactNode }) {
  return <p className="panel-note card muted">{children}</p>;
}
