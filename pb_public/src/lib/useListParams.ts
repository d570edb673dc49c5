import { useSearchParams } from "wouter";

/** A list's page, sort and filters, kept in the URL so that a view can be linked. */
export function useListParams() {
  const [params, setParams] = useSearchParams();

  /** Sets parameters, and removes the empty ones. Any but `page` returns to the first page. */
  function setAll(values: Record<string, string>) {
    setParams(
      (previous) => {
        const next = new URLSearchParams(previous);
        next.delete("page");
        for (const [name, value] of Object.entries(values)) {
          if (value) next.set(name, value);
          else next.delete(name);
        }
        return next;
      },
      { replace: !("page" in values) },
    );
  }
  const set = (name: string, value: string) => setAll({ [name]: value });

  return {
    get: (name: string) => params.get(name) ?? "",
    set,
    setAll,
    /** Differs whenever anything but the page and the sort does. */
    filters: String([...params].filter(([name]) => name !== "page" && name !== "sort")),
    clear: () => setParams({}),
    page: Math.max(1, Number.parseInt(params.get("page") ?? "", 10) || 1),
    setPage: (page: number) => set("page", page > 1 ? String(page) : ""),
  };
}

export type ListParams = ReturnType<typeof useListParams>;
