import { fieldErrors, fieldProblems, InvalidFields } from "@/api/errors";
import { sentence } from "@/lib/text";
import type { FormValues } from "@/ui/Form";

/** Names the control that holds one machine's part of a parameter. */
export function nameFor(param: string, machine: string): string {
  return `${param}:${machine}`;
}

/** The server reports an error on `params` as a whole. This moves it to the control of the param at fault. */
export function moveToParamField(error: unknown, values: FormValues): unknown {
  const { param = "", machine = "", sentence: text } = fieldProblems(error).params?.params ?? {};
  if (!text) return error;
  const control = [nameFor(param, machine), param].find((name) => name in values);
  const { params: whole = "", ...others } = fieldErrors(error);
  if (control) return new InvalidFields({ ...others, [control]: sentence(text) });
  return new InvalidFields({ ...others, params: param ? whole : sentence(text) });
}
