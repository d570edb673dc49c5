import "./sharing.css";
import { UserPlus, Users } from "lucide-react";
import { canRequest, isOwner } from "@/api/access";
import { useAll, useRecord, where } from "@/api/records";
import type { Access } from "@/api/types";
import { Dialog, DialogActions } from "@/ui/Dialog";
import type { MenuItem } from "@/ui/Menu";
import { Loaded } from "@/ui/States";
import { Callout } from "@/ui/Status";
import { AddShare } from "./AddShare";
import { Holders } from "./Holders";
import { Shares } from "./Shares";
import type { ShareTarget } from "./target";

/** The entry of a network's or cluster's menu that opens the share dialog. */
export function shareItem(access: Access, onSelect: () => void): MenuItem {
  return isOwner(access) && canRequest(access)
    ? { label: "Share", icon: UserPlus, onSelect }
    : { label: "Who has access", icon: Users, onSelect };
}

/** Shows who has access and through what, and lets an owner change that. */
export function ShareDialog(target: ShareTarget) {
  const { kind, id } = target;
  // Read anew, since the access of whoever is looking may change while this is open.
  const record = useRecord(`${kind}s`, id);
  const shares = useAll("shares", {
    filter: where(`${kind} = {:id}`, { id }),
    expand: "user,team",
    sort: "created,id",
  });
  return (
    <Dialog
      wide
      title={`Access to ${record.data?.name ?? `this ${kind}`}`}
      description={`Viewers read. Editors also ${kind === "network" ? "scan" : "sync"}, edit and delete machines. Only its owner and administrators share and delete it.`}
    >
      <Loaded query={record}>
        {({ access, owner }) => (
          <>
            {isOwner(access) &&
              (canRequest(access) ? (
                <AddShare target={target} owner={owner} shares={shares.data} />
              ) : (
                <Callout tone="info">
                  You can change and revoke shares. Your viewer role creates nothing, so ask an
                  administrator for a new one.
                </Callout>
              ))}
            <Loaded query={shares}>
              {(list) => <Shares shares={list} editable={isOwner(access)} />}
            </Loaded>
            <Holders target={target} />
          </>
        )}
      </Loaded>
      <DialogActions closeLabel="Close" />
    </Dialog>
  );
}
