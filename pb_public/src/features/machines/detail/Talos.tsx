import { CircleHelp } from "lucide-react";
import type { Extensions, MachineStatus, SectionData, Service } from "@/api/types";
import { Callout, NoValue, Status, type StatusProps } from "@/ui/Status";
import { Cell } from "@/ui/Table";
import { Facts, known, Lines, Listing, Unknown } from "./parts";

function staged(state: boolean | null) {
  if (state === null) return <Unknown reason="this credential or Talos version cannot tell" />;
  return state ? <Status tone="warning" label="Awaits a reboot" /> : "None";
}

export function StatusView({ data }: { data: MachineStatus }) {
  return (
    <>
      {data.unmet?.map(({ name, reason }) => (
        <Callout key={name} tone="warning">
          <strong>Unmet condition {name}:</strong> {reason}
        </Callout>
      ))}
      <Facts
        facts={{
          Stage: data.stage,
          Readiness: (
            <Status
              tone={data.ready ? "good" : "warning"}
              label={data.ready ? "Ready" : "Not ready"}
            />
          ),
          Platform: data.platform,
          Architecture: data.arch,
          "DNS servers": <Lines items={data.dns_servers} />,
          "NTP servers": <Lines items={data.ntp_servers} />,
          "Secure Boot": data.secure_boot ? "On" : "Off",
          "Staged config": staged(data.config_staged ?? null),
        }}
      />
    </>
  );
}

const healths: Record<Service["health"], StatusProps> = {
  healthy: { label: "Healthy", tone: "good" },
  unhealthy: { label: "Unhealthy", tone: "bad" },
  unknown: {
    label: "Unknown",
    tone: "neutral",
    icon: CircleHelp,
    hint: "It has no health check, or the check has not run yet",
  },
};

export function ServicesView({ data }: { data: SectionData["services"] }) {
  return (
    <Listing
      label="Services"
      rows={data.services}
      none="The machine reports no services."
      columns={[
        { header: "Service", cell: ({ id }) => <strong>{id}</strong> },
        { header: "State", cell: ({ state }) => known(state) },
        { header: "Health", cell: ({ health }) => <Status {...healths[health]} /> },
        { header: "Message", cell: ({ message }) => message || <NoValue /> },
      ]}
    />
  );
}

export function ExtensionsView({ data }: { data: Extensions }) {
  const schematic = data.schematic ? (
    <span className="mono">{data.schematic}</span>
  ) : (
    <span className="muted">None: the image names no Image Factory schematic</span>
  );
  return (
    <>
      <Listing
        label="Extensions"
        rows={data.extensions}
        none="No system extensions are installed."
        columns={[
          {
            header: "Extension",
            cell: ({ name, description }) => (
              <Cell detail={description}>
                <strong>{name}</strong>
              </Cell>
            ),
          },
          { header: "Version", cell: ({ version }) => known(version) },
          { header: "Author", cell: ({ author }) => known(author) },
        ]}
      />
      <Facts facts={{ Schematic: schematic }} />
    </>
  );
}
