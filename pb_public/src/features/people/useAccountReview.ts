import { useQuery } from "@tanstack/react-query";
import { route } from "@/api/client";
import type { Reply } from "@/api/types";

/** PocketBase's dashboard accounts, and the emails that differ only in case. For admins. */
export function useAccountReview() {
  return useQuery({
    queryKey: ["users", "review"],
    queryFn: ({ signal }) => route<Reply<"reviewAccounts">>("/accounts", { signal }),
  });
}
