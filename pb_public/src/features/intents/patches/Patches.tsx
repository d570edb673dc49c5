import { FileCog, FileDiff, Pencil, Plus, Trash2 } from "lucide-react";
import { Link } from "wouter";
import { canRequest } from "@/api/access";
import { machineName } from "@/api/machines";
import { deleteRecord, useAll, where } from "@/api/records";
import type { Cluster, Patch } from "@/api/types";
import { plural } from "@/lib/text";
import { Age } from "@/ui/Age";
import { Button, TextButton } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { useOpenDialog } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { Empty, Loaded } from "@/ui/States";
import { Cell, type Column, Table } from "@/ui/Table";
import { ApplyConfig } from "../kinds/ApplyConfig";
import { formerMember, PatchForm, scopes } from "./PatchForm";

function Scope({ patch }: { patch: Patch }) {
  if (!patch.machine) return scopes[patch.role];
  const machine = patch.expand?.machine;
  const link = machine ? (
    <Link href={`/machines/${machine.id}`}>{machineName(machine)}</Link>
  ) : (
    formerMember(patch)
  );
  if (machine?.cluster === patch.cluster) return link;
  return <Cell detail="Kept: this machine has left the cluster, so it is not applied">{link}</Cell>;
}

/** A cluster's patches, in the order in which they apply. For its editors only. */
export function Patches({ cluster: { id, name, access } }: { cluster: Cluster }) {
  const open = useOpenDialog();
  const query = useAll("patches", {
    filter: where("cluster = {:id}", { id }),
    expand: "machine",
    sort: "machine,role,name",
  });
  const edit = (patch?: Patch) => open(<PatchForm cluster={id} patch={patch} />);

  const columns: Column<Patch>[] = [
    {
      header: "Patch",
      cell: (patch) => (
        <TextButton onClick={() => edit(patch)}>
          <strong>{patch.name}</strong>
        </TextButton>
      ),
    },
    { header: "Applies to", cell: (patch) => <Scope patch={patch} /> },
    { header: "Size", cell: ({ body }) => plural(body.trim().split("\n").length, "line") },
    { header: "Changed", cell: ({ updated }) => <Age time={updated} /> },
  ];
  const actions = (patch: Patch) => (
    <Menu
      label={`Actions for ${patch.name}`}
      items={[
        { label: "Edit", icon: Pencil, onSelect: () => edit(patch) },
        {
          label: "Delete",
          icon: Trash2,
          danger: true,
          onSelect: () => open(<DeletePatch patch={patch} />),
        },
      ]}
    />
  );
  const add = canRequest(access) && (
    <Button icon={Plus} onClick={() => edit()}>
      Add patch
    </Button>
  );

  return (
    <Loaded query={query}>
      {(patches) =>
        patches.length === 0 ? (
          <Empty icon={FileDiff} title="No patches yet" action={add}>
            A patch changes the config of all nodes, of one role or of one machine. Only editors see
            them.
          </Empty>
        ) : (
          <>
            <div className="page-heading">
              <p className="muted">
                Those for all nodes apply first, then a role's, then a machine's, each by name.
              </p>
              {add && (
                <div className="row">
                  {add}
                  <Button
                    variant="primary"
                    icon={FileCog}
                    onClick={() => open(<ApplyConfig name={name} cluster={id} />)}
                  >
                    Apply config
                  </Button>
                </div>
              )}
            </div>
            <Table label="Patches" columns={columns} rows={patches} actions={actions} />
          </>
        )
      }
    </Loaded>
  );
}

function DeletePatch({ patch: { id, name } }: { patch: Patch }) {
  return (
    <Confirm
      title={`Delete ${name}?`}
      consequences={[
        "It is no longer applied to any node.",
        "Nodes keep what it has already changed. To undo that, apply a patch that reverses it.",
      ]}
      action="Delete patch"
      done={`Deleted ${name}.`}
      onConfirm={() => deleteRecord("patches", id)}
    />
  );
}
