import { collection, refresh, route } from "@/api/client";
import { errorMessage } from "@/api/errors";
import type { Machine, Schemas } from "@/api/types";
import type { MachineQuery } from "./filters";

/** The most that the server takes in one request. */
const BATCH_SIZE = 200;

/** What a selection holds of a machine. */
export type Selected = Pick<Machine, "id" | "hostname" | "address" | "cluster">;

export type Refused = Schemas["SelectionOutcome"]["refused"][number];

export function allMatching(query: MachineQuery): Promise<Selected[]> {
  return collection("machines").getFullList({
    ...query,
    sort: "hostname,address,id",
    fields: "id,hostname,address,cluster",
  });
}

/** Labels or deletes machines, and gives those that it could not. It throws if the first request fails. */
export async function actOn(action: "label" | "delete", selected: Selected[], change: object) {
  const ids = selected.map(({ id }) => id);
  const refused: Refused[] = [];
  for (let start = 0; start < ids.length; start += BATCH_SIZE) {
    try {
      const reply = await route<Schemas["SelectionOutcome"]>(`/machines/${action}`, {
        method: "POST",
        body: { machines: ids.slice(start, start + BATCH_SIZE), ...change },
      });
      refused.push(...reply.refused);
    } catch (error) {
      if (start === 0) throw error;
      const message = errorMessage(error);
      refused.push(...ids.slice(start).map((machine) => ({ machine, status: 0, message })));
      break;
    }
  }
  void refresh();
  return refused;
}
