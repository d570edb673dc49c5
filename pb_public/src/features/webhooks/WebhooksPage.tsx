import "./webhooks.css";
import { useMutation } from "@tanstack/react-query";
import { Inbox, KeyRound, Pencil, Plus, Send, Trash2, Webhook as WebhookIcon } from "lucide-react";
import { route } from "@/api/client";
import { deleteRecord } from "@/api/records";
import type { Webhook } from "@/api/types";
import { useListParams } from "@/lib/useListParams";
import { Age } from "@/ui/Age";
import { Button } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { useOpenDialog } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { Page } from "@/ui/Page";
import { RecordTable, useListPage } from "@/ui/RecordTable";
import { Empty } from "@/ui/States";
import { Badge, Status } from "@/ui/Status";
import { Cell, type Column } from "@/ui/Table";
import { toastError } from "@/ui/Toast";
import { Deliveries } from "./Deliveries";
import { ReplaceSecret } from "./Secret";
import { WebhookForm } from "./WebhookForm";

function state({ enabled, last_error }: Webhook) {
  if (!enabled) return <Status tone="neutral" label="Disabled" />;
  if (!last_error) return <Status tone="good" label="Enabled" />;
  return (
    <Cell detail={last_error}>
      <Status tone="bad" label="Failing" />
    </Cell>
  );
}

const columns: Column<Webhook>[] = [
  {
    header: "Webhook",
    sort: "name",
    cell: ({ name, url }) => (
      <Cell detail={<span className="mono">{url}</span>}>
        <strong>{name}</strong>
      </Cell>
    ),
  },
  {
    header: "Events",
    cell: ({ events }) => (
      <div className="row">
        {events.length === 0 ? "All" : events.map((event) => <Badge key={event}>{event}</Badge>)}
      </div>
    ),
  },
  { header: "State", cell: state },
  {
    header: "Last delivery",
    sort: "last_delivery",
    cell: ({ last_delivery }) => <Age time={last_delivery} />,
  },
];

export function WebhooksPage() {
  const open = useOpenDialog();
  const webhooks = useListPage("webhooks", useListParams(), { sort: "name", perPage: 25 });
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => open(<WebhookForm />)}>
      Add webhook
    </Button>
  );
  return (
    <Page
      title="Webhooks"
      description="Tell other systems when the fleet changes."
      actions={!webhooks.empty && add}
    >
      <RecordTable
        list={webhooks}
        label="Webhooks"
        noun="webhook"
        columns={columns}
        actions={(webhook) => <Actions webhook={webhook} />}
        empty={
          <Empty icon={WebhookIcon} title="No webhooks yet" action={add}>
            Add a URL, and it is told of new machines and of changes to machines and clusters.
          </Empty>
        }
      />
    </Page>
  );
}

function Actions({ webhook }: { webhook: Webhook }) {
  const open = useOpenDialog();
  const showDeliveries = () => open(<Deliveries webhook={webhook} />);
  const test = useMutation({
    mutationFn: () => route(`/webhooks/${webhook.id}/test`, { method: "POST" }),
    onSuccess: showDeliveries,
    onError: toastError,
  });
  return (
    <>
      {webhook.enabled && (
        <Button small icon={Send} busy={test.isPending} onClick={() => test.mutate()}>
          Test
        </Button>
      )}
      <Menu
        label={`Actions for ${webhook.name}`}
        items={[
          { label: "Recent deliveries", icon: Inbox, onSelect: showDeliveries },
          { label: "Edit", icon: Pencil, onSelect: () => open(<WebhookForm webhook={webhook} />) },
          {
            label: "Replace secret",
            icon: KeyRound,
            onSelect: () => open(<ReplaceSecret webhook={webhook} />),
          },
          {
            label: "Delete",
            icon: Trash2,
            danger: true,
            onSelect: () => open(<DeleteWebhook webhook={webhook} />),
          },
        ]}
      />
    </>
  );
}

function DeleteWebhook({ webhook: { id, name } }: { webhook: Webhook }) {
  return (
    <Confirm
      title={`Delete ${name}?`}
      consequences={[
        "Nothing more is sent to it, not even what is waiting for a retry.",
        "Its secret and its deliveries are deleted.",
      ]}
      action="Delete webhook"
      done={`Deleted ${name}.`}
      onConfirm={() => deleteRecord("webhooks", id)}
    />
  );
}
