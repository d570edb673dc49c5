import { Disc3, HardDrive } from "lucide-react";
import type { CSSProperties } from "react";
import type { Disk, SectionData, Volume } from "@/api/types";
import { formatDisk } from "@/lib/size";
import { dotted, plural } from "@/lib/text";
import { Badge, Callout, Status, type Tone } from "@/ui/Status";
import { Note } from "./parts";

/** Partition tables and alignment leave this much of any disk outside its volumes. */
const SLACK = 0.02;

export function DisksView({ data }: { data: SectionData["disks"] }) {
  const rank = (disk: Disk) => Number(disk.cdrom) - Number(disk.system);
  const disks = [...(data.disks ?? [])].sort((a, b) => rank(a) - rank(b));
  const volumes = data.volumes ?? [];
  const diskless = volumes.filter((volume) => !disks.some(({ name }) => name === volume.disk));
  return (
    <>
      {volumes
        .filter((volume) => volume.error)
        .map(({ id, error }) => (
          <Callout key={id} tone="warning">
            <strong>Volume {id}:</strong> {error}
          </Callout>
        ))}
      {disks.length === 0 && <Note>The machine reports no disks.</Note>}
      {disks.map((disk) => (
        <DiskCard
          key={disk.name}
          disk={disk}
          volumes={volumes.filter((volume) => volume.disk === disk.name)}
        />
      ))}
      {diskless.length > 0 && (
        <details className="machine-fold">
          <summary>{plural(diskless.length, "volume")} on no disk</summary>
          <div className="machine-disk card">
            <Legend volumes={diskless} />
          </div>
        </details>
      )}
    </>
  );
}

function DiskCard({ disk, volumes }: { disk: Disk; volumes: Volume[] }) {
  const Icon = disk.cdrom ? Disc3 : HardDrive;
  const rest = disk.size - volumes.reduce((sum, { size }) => sum + size, 0);
  const share = (size: number) => ({ flexGrow: (1000 * size) / (disk.size || 1) });
  return (
    <div className="machine-disk card">
      <div className="row">
        <Icon className="muted" />
        <h3>{disk.path || disk.name}</h3>
        {disk.system && <Badge tone="info">Holds Talos</Badge>}
        {disk.read_only && <Badge>Read-only</Badge>}
        <span className="muted">
          {dotted(
            disk.model,
            disk.transport,
            disk.cdrom ? "optical" : disk.rotational && "rotational",
            disk.serial && `serial ${disk.serial}`,
          )}
        </span>
        <strong className="machine-disk-size">{formatDisk(disk.size)}</strong>
      </div>
      {/* The legend says all that the bar shows. */}
      <div className="machine-disk-bar" aria-hidden="true">
        {volumes.map(({ id, size }, index) => (
          <span
            key={id}
            title={`${id}, ${formatDisk(size)}`}
            style={{ ...share(size), ...colour(index) }}
          />
        ))}
        {rest > disk.size * SLACK && <span data-rest style={share(rest)} />}
      </div>
      {volumes.length > 0 ? (
        <Legend volumes={volumes} />
      ) : (
        <p className="muted">No Talos volume is on it. It may hold other data.</p>
      )}
    </div>
  );
}

function colour(index: number): CSSProperties {
  return { background: `var(--volume-${index % 5})` };
}

function phaseTone(phase: string): Tone {
  if (phase === "ready") return "good";
  return phase === "failed" ? "bad" : "neutral";
}

function Legend({ volumes }: { volumes: Volume[] }) {
  return (
    <ul className="machine-volumes">
      {volumes.map(({ id, type, phase, filesystem, location, disk, size, encrypted }, index) => (
        <li key={id}>
          <div className="row">
            {disk && <span className="machine-swatch" style={colour(index)} />}
            <strong>{id}</strong>
            <Status tone={phaseTone(phase)} label={phase || "unknown"} />
          </div>
          <span className="muted">
            {dotted(
              size && formatDisk(size),
              filesystem || type,
              encrypted && "encrypted",
              location,
            )}
          </span>
        </li>
      ))}
    </ul>
  );
}
