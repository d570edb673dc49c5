import { useQuery } from "@tanstack/react-query";
import { route } from "@/api/client";

/** A superuser of PocketBase's dashboard. */
export interface DashboardAccount {
  id: string;
  email: string;
  /** The id of the user whom it follows, if any. */
  user: string;
  closed: boolean;
}

interface Review {
  dashboard: DashboardAccount[];
  /** The addresses that differ from another only in case. */
  same_email: string[];
}

/** What admins need to know of accounts besides their records. */
export function useReview() {
  return useQuery({
    queryKey: ["users", "review"],
    queryFn: ({ signal }) => route<Review>("/accounts", { signal }),
  });
}
