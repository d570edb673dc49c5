import {
  ArrowRightLeft,
  AtSign,
  Ban,
  CircleCheck,
  KeyRound,
  LockKeyhole,
  Pencil,
  ShieldOff,
  Trash2,
} from "lucide-react";
import { useLocation } from "wouter";
import { userName } from "@/api/people";
import { saveRecord } from "@/api/records";
import { useUser } from "@/api/session";
import type { User } from "@/api/types";
import { Confirm } from "@/ui/Confirm";
import { useOpenDialog } from "@/ui/Dialog";
import { Menu } from "@/ui/Menu";
import { toast, toastError } from "@/ui/Toast";
import { DashboardNote } from "./DashboardAccounts";
import { RemoveUser, Transfer } from "./Ownership";
import { TurnOffSecondFactor } from "./SecondFactor";
import { ChangeEmail, EditUser, SetPassword } from "./UserForms";

function enable(user: User) {
  saveRecord("users", user.id, { disabled: false }).then(
    () => toast(`Enabled ${userName(user)}.`),
    toastError,
  );
}

export function UserActions({ user }: { user: User }) {
  const open = useOpenDialog();
  const [location, navigate] = useLocation();
  // Nobody changes their own role, or locks themselves out.
  const other = user.id !== useUser().id;
  return (
    <Menu
      label={`Actions for ${userName(user)}`}
      items={[
        other && {
          label: "Edit name and role",
          icon: Pencil,
          onSelect: () => open(<EditUser user={user} />),
        },
        other &&
          !user.service && {
            label: "Change email",
            icon: AtSign,
            onSelect: () => open(<ChangeEmail user={user} />),
          },
        other &&
          !user.service && {
            label: "Set password",
            icon: LockKeyhole,
            onSelect: () => open(<SetPassword user={user} />),
          },
        user.second_factor && {
          label: "Turn off second factor",
          icon: ShieldOff,
          onSelect: () => open(<TurnOffSecondFactor user={user} />),
        },
        location === "/users" && {
          label: "API tokens",
          icon: KeyRound,
          onSelect: () => navigate(`/users/${user.id}`),
        },
        {
          label: "Transfer ownership",
          icon: ArrowRightLeft,
          onSelect: () => open(<Transfer user={user} />),
        },
        user.disabled && { label: "Enable", icon: CircleCheck, onSelect: () => enable(user) },
        other &&
          !user.disabled && {
            label: "Disable",
            icon: Ban,
            danger: true,
            onSelect: () => open(<DisableUser user={user} />),
          },
        other && {
          label: "Remove",
          icon: Trash2,
          danger: true,
          onSelect: () => open(<RemoveUser user={user} />),
        },
      ]}
    />
  );
}

function DisableUser({ user }: { user: User }) {
  return (
    <Confirm
      title={`Disable ${userName(user)}?`}
      consequences={[
        ...(user.service ? [] : ["They are signed out at once, and cannot sign in."]),
        "The account's API tokens are revoked for good.",
        "Its approvals of intents that have not started are voided.",
        "What it owns, its shares and its name in the history stay. You can enable it again.",
      ]}
      action="Disable user"
      done={`Disabled ${userName(user)}.`}
      onConfirm={() => saveRecord("users", user.id, { disabled: true })}
    >
      <DashboardNote user={user} effect="is closed too" />
    </Confirm>
  );
}
