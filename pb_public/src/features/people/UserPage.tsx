import { useParams } from "wouter";
import { userName } from "@/api/people";
import { useRecord } from "@/api/records";
import { Loaded } from "@/ui/States";
import { TabbedPage } from "@/ui/TabbedPage";
import { roles } from "./roles";
import { Tokens } from "./Tokens";
import { UserActions } from "./UserActions";

export function UserPage() {
  const { id = "" } = useParams();
  return (
    <Loaded query={useRecord("users", id)}>
      {(user) => (
        <TabbedPage
          parent={{ label: "Users", href: "/users" }}
          title={userName(user)}
          description={[
            user.service ? "Service account" : user.email,
            roles[user.role].label,
            user.disabled ? "Disabled" : "Enabled",
          ].join(" · ")}
          actions={<UserActions user={user} />}
          tabs={[{ slug: "", label: "API tokens", content: <Tokens user={user} /> }]}
        />
      )}
    </Loaded>
  );
}
