import { useAll, where } from "@/api/records";

/** A cluster's machines. Its summary, its members and each finding's button share the one request. */
export function useMachinesIn(cluster: string) {
  return useAll("machines", { filter: where("cluster = {:cluster}", { cluster }) });
}
