import { fieldErrors, fieldProblems, InvalidFields } from "@/api/errors";
import { sentence } from "@/lib/text";
import type { FormValues } from "@/ui/Form";

/** Names the control that holds one machine's part of a parameter. */
export function nameFor(param: string, machine: string): string {
  return `${param}:${machine}`;
}

/** The server blames an intent's `params` as a whole. This moves that to the parameter's control. */
export function atItsField(error: unknown, values: FormValues): unknown {
  const { param = "", machine = "", problem } = fieldProblems(error).params?.params ?? {};
  if (!problem) return error;
  const control = [nameFor(param, machine), param].find((name) => name in values);
  const { params: whole = "", ...others } = fieldErrors(error);
  // Most problems leave their subject out, and at a field that is plain.
  const atField = sentence(problem.replace(/^(must|cannot) /, "this $&"));
  if (control) return new InvalidFields({ ...others, [control]: atField });
  return new InvalidFields({ ...others, params: param ? whole : sentence(problem) });
}
