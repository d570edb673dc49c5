import { useSearchParams } from "wouter";

/** A list's page, sort and filters, kept in the URL so that a view can be linked. */
export function useListParams() {
  const [params, setParams] = useSearchParams();

  /** Sets one parameter, or removes it when empty. Any but `page` returns to the first page. */
  function set(name: string, value: string) {
    setParams(
      (previous) => {
        const next = new URLSearchParams(previous);
        next.delete("page");
        if (value) next.set(name, value);
        else next.delete(name);
        return next;
      },
      { replace: name !== "page" },
    );
  }

  return {
    get: (name: string) => params.get(name) ?? "",
    set,
    clear: () => setParams({}),
    page: Math.max(1, Number.parseInt(params.get("page") ?? "", 10) || 1),
    setPage: (page: number) => set("page", page > 1 ? String(page) : ""),
  };
}

export type ListParams = ReturnType<typeof useListParams>;
