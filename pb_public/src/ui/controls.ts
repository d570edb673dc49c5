import { fieldWords } from "@/api/errors";

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

function controlsOf(form: HTMLFormElement): Control[] {
  return [...form.querySelectorAll<Control>("[name]")];
}

/** The names of the controls that show their own error. */
export function fieldsWithNotes(form: HTMLFormElement): string[] {
  return controlsOf(form)
    .filter((control) => "noted" in control.dataset)
    .map((control) => control.name);
}

/** What the form calls a field. */
export function labelOf(form: HTMLFormElement, field: string): string {
  const control = controlsOf(form).find(({ name }) => name === field);
  const labelId = control?.getAttribute("aria-labelledby");
  const label = labelId ? document.getElementById(labelId) : control?.labels?.[0];
  return label?.textContent || fieldWords(field);
}

/** The form's word for a value of a field that is chosen from a list. */
export function optionOf(form: HTMLFormElement, field: string, value: unknown) {
  const control = controlsOf(form).find(({ name }) => name === field);
  if (!(control instanceof HTMLSelectElement)) return undefined;
  return [...control.options].find((option) => option.value === value)?.text;
}

/** Brings the first of a form's problems into view, also from under "More options". */
export function revealProblem(form: HTMLFormElement): void {
  const problems = [...form.querySelectorAll<HTMLElement>("[data-problem]")];
  for (const problem of problems) problem.closest("details")?.setAttribute("open", "");
  const [first] = problems;
  if (!first) return;
  const target = first.querySelector<HTMLElement>("[aria-invalid], [tabindex]");
  target?.focus({ preventScroll: true });
  first.scrollIntoView({ block: "nearest" });
}
