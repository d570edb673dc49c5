import { userName } from "@/api/people";
import { useUser } from "@/api/session";
import type { User } from "@/api/types";
import { Badge } from "@/ui/Status";
import { Cell } from "@/ui/Table";

/** A user's name above their email. `plain` leaves out the mark of a disabled account. */
export function UserName({ user, plain }: { user: User; plain?: boolean }) {
  const me = useUser();
  return (
    <div>
      <Cell detail={user.service ? "Service account" : user.name && user.email}>
        <strong>{userName(user)}</strong> {user.id === me.id && <Badge tone="info">You</Badge>}
        {user.disabled && !plain && <Badge>Disabled</Badge>}
      </Cell>
    </div>
  );
}
