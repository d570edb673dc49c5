import type { Hardware } from "@/api/types";
import { formatMemory } from "@/lib/size";
import { dotted, plural } from "@/lib/text";
import { NoValue } from "@/ui/Status";
import { Cell } from "@/ui/Table";
import { Facts, known, knownId, Listing } from "./parts";

function megahertz(speed: number) {
  return known(speed && `${speed} MHz`);
}

export function HardwareView({ data }: { data: Hardware }) {
  const threads = data.cpu_threads ? plural(data.cpu_threads, "thread") : "CPU unknown";
  const memory = data.memory_size ? formatMemory(data.memory_size) : "memory unknown";
  return (
    <>
      <Facts
        facts={{
          Manufacturer: data.manufacturer,
          Product: data.product,
          Serial: knownId(data.serial),
          "CPU and memory": dotted(threads, memory),
        }}
      />
      {data.from_os && (
        <p className="muted">
          Where the board's SMBIOS tables are absent or incomplete, the totals are the operating
          system's.
        </p>
      )}
      <Listing
        label="Processors"
        rows={data.cpus}
        columns={[
          {
            header: "Processor",
            cell: (cpu) => <Cell detail={cpu.manufacturer}>{known(cpu.model)}</Cell>,
          },
          { header: "Socket", cell: (cpu) => cpu.socket || <NoValue /> },
          { header: "Cores", cell: (cpu) => known(cpu.cores) },
          { header: "Threads", cell: (cpu) => known(cpu.threads) },
          { header: "Speed", cell: (cpu) => megahertz(cpu.speed_mhz) },
        ]}
      />
      <Listing
        label="Memory modules"
        rows={data.memory}
        columns={[
          { header: "Memory slot", cell: (module) => known(module.slot) },
          { header: "Size", cell: (module) => known(module.size && formatMemory(module.size)) },
          {
            header: "Module",
            cell: (module) => known(`${module.manufacturer} ${module.product}`.trim()),
          },
          { header: "Serial", cell: (module) => knownId(module.serial) },
          { header: "Speed", cell: (module) => megahertz(module.speed_mhz) },
        ]}
      />
    </>
  );
}
