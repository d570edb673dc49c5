import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { canCreate } from "@/api/access";
import { collection, refresh, route } from "@/api/client";
import { userName } from "@/api/people";
import { deleteRecord, useAll, where } from "@/api/records";
import type { Reply, User } from "@/api/types";
import { plural } from "@/lib/text";
import { useReturnToList } from "@/lib/useReturnToList";
import { TextButton } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { Dialog, DialogActions, useCloseDialog, useOpenDialog } from "@/ui/Dialog";
import { Form, type FormValues, SelectField, Submit } from "@/ui/Form";
import { Loaded } from "@/ui/States";
import { Callout } from "@/ui/Status";
import { toast } from "@/ui/Toast";
import { DashboardNote } from "./DashboardAccounts";

const kinds = ["networks", "clusters", "teams"] as const;
const list = new Intl.ListFormat("en-GB");

/** "2 networks and 1 team", or "" for nothing. */
function describe(counts: Partial<Record<string, number>>): string {
  return list.format(
    kinds.flatMap((kind) => (counts[kind] ? plural(counts[kind], kind.slice(0, -1)) : [])),
  );
}

/** What the user owns, in words. */
function useOwned({ id }: User) {
  return useQuery({
    queryKey: ["users", "owned", id],
    queryFn: async ({ signal }) => {
      const options = { filter: where("owner = {:id}", { id }), fields: "id", signal };
      const counts = kinds.map(async (kind) => [
        kind,
        (await collection(kind).getList(1, 1, options)).totalItems,
      ]);
      return describe(Object.fromEntries(await Promise.all(counts)));
    },
    gcTime: 0,
  });
}

export function Transfer({ user }: { user: User }) {
  return (
    <Dialog title={`Transfer what ${userName(user)} owns`}>
      <Loaded query={useOwned(user)}>
        {(owned) =>
          owned ? (
            <TransferForm user={user} owned={owned} />
          ) : (
            <>
              <p>{userName(user)} owns no network, cluster or team.</p>
              <DialogActions closeLabel="Close" />
            </>
          )
        }
      </Loaded>
    </Dialog>
  );
}

function TransferForm({ user, owned }: { user: User; owned: string }) {
  const close = useCloseDialog();
  const candidates = useAll("users", {
    filter: where("id != {:id} && disabled = false", { id: user.id }),
    sort: "name,email",
    fields: "id,name,email,service,role",
  });
  const [chosen, setChosen] = useState("");
  const newOwner = candidates.data?.find(({ id }) => id === chosen);

  async function transfer({ to }: FormValues) {
    const options = { method: "POST", body: { to } };
    const moved = await route<Reply<"transferOwnership">>(`/users/${user.id}/transfer`, options);
    toast(`Transferred ${describe(moved) || "nothing"}.`);
    close();
    void refresh();
  }

  return (
    <Form onSubmit={transfer}>
      <p>
        {userName(user)} owns <strong>{owned}</strong>. The new owner can delete all of it. Shares
        stay as they are.
      </p>
      <Loaded query={candidates}>
        {(users) => (
          <SelectField
            label="New owner"
            name="to"
            value={chosen}
            onChange={(event) => setChosen(event.target.value)}
            autoFocus
          >
            <option value="" disabled>
              Choose…
            </option>
            {users.map(({ id, name, email, service }) => (
              <option key={id} value={id}>
                {name ? `${name} (${service ? "service account" : email})` : email}
              </option>
            ))}
          </SelectField>
        )}
      </Loaded>
      {newOwner && !canCreate(newOwner) && (
        <Callout tone="warning">
          {userName(newOwner)} has the viewer role, which creates nothing. They could edit, approve
          and delete, but not share or request intents.
        </Callout>
      )}
      <DialogActions>
        <Submit disabled={!candidates.data}>Transfer</Submit>
      </DialogActions>
    </Form>
  );
}

export function RemoveUser({ user }: { user: User }) {
  const open = useOpenDialog();
  const leave = useReturnToList("/users", user.id);
  const owned = useOwned(user).data;
  const name = userName(user);
  return (
    <Confirm
      title={`Remove ${name}?`}
      consequences={[
        "The account, its API tokens, its shares and its places in teams are deleted.",
        "The history keeps the name.",
        "This cannot be undone. Disabling can.",
      ]}
      action="Remove user"
      done={`Removed ${name}.`}
      disabled={Boolean(owned)}
      onConfirm={() => deleteRecord("users", user.id).then(leave)}
    >
      <DashboardNote user={user} effect="is deleted too" />
      {owned && (
        <Callout tone="warning">
          <p>
            {name} still owns {owned}, and cannot be removed yet.
          </p>
          <TextButton onClick={() => open(<Transfer user={user} />)}>Transfer ownership</TextButton>
        </Callout>
      )}
    </Confirm>
  );
}
