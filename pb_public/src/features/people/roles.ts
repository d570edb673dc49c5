import type { User } from "@/api/types";

export const roles: Record<User["role"], { label: string; hint: string }> = {
  viewer: {
    label: "Viewer",
    hint: "Creates nothing, not even an intent. Reads or edits as far as things are shared.",
  },
  member: { label: "Member", hint: "Creates networks, clusters and teams, and shares them." },
  admin: { label: "Admin", hint: "Sees and changes everything, and manages users." },
};
