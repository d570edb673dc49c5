import { roles, useSnapshot } from "@/api/machines";
import type { Disk } from "@/api/types";
import { formatDisk } from "@/lib/size";
import { dotted } from "@/lib/text";
import { FieldError, SelectField, TextField } from "@/ui/Form";
import { Option, Options } from "@/ui/Options";
import { Loading } from "@/ui/States";
import { Badge } from "@/ui/Status";

export function RoleField(props: Omit<Parameters<typeof SelectField>[0], "label">) {
  return (
    <SelectField label="Role" {...props}>
      <option value="worker">{roles.worker}</option>
      <option value="controlplane">{roles.controlplane}</option>
    </SelectField>
  );
}

export function SchematicField({ fallback }: { fallback: string }) {
  return (
    <TextField
      label="Schematic"
      name="schematic"
      mono
      optional
      hint={`An Image Factory schematic id. ${fallback}`}
    />
  );
}

/** Why a disk is a poor choice to install Talos on; "" if it is fine. */
function drawback({ cdrom, read_only, transport }: Disk): string {
  if (cdrom) return "Optical";
  if (read_only) return "Read-only";
  return transport === "usb" ? "USB" : "";
}

const writable = (disk: Disk) => !disk.cdrom && !disk.read_only;

/** Chooses among a machine's disks. A disk is preselected only if it is the only suitable one. */
export function DiskField({ machine, name }: { machine: string; name: string }) {
  const snapshot = useSnapshot(machine);
  if (snapshot.isPending) return <Loading />;

  const disks = snapshot.data?.sections.disks?.data?.disks ?? [];
  if (!disks.some(writable)) {
    return (
      <TextField
        label="Install disk"
        name={name}
        mono
        optional
        placeholder="/dev/sda"
        hint="No writable disk is on record. Give a device, link, serial or WWID. Left empty, the plan takes the only suitable one, or asks."
      />
    );
  }

  const suitable = disks.filter((disk) => !drawback(disk));
  return (
    <Options legend="Install disk (it is erased)">
      {[...suitable, ...disks.filter(drawback)].map((disk) => (
        <Option
          key={disk.path}
          type="radio"
          name={name}
          value={disk.path}
          required
          disabled={!writable(disk)}
          defaultChecked={suitable.length === 1 && suitable[0] === disk}
          label={
            <>
              <span className="mono">{disk.path}</span> · {formatDisk(disk.size)}{" "}
              {drawback(disk) && <Badge tone="warning">{drawback(disk)}</Badge>}
            </>
          }
          hint={dotted(disk.model, disk.serial && `serial ${disk.serial}`)}
        />
      ))}
      <FieldError name={name} />
    </Options>
  );
}
