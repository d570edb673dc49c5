import type { UseQueryResult } from "@tanstack/react-query";
import type { ListResult } from "pocketbase";
import type { ReactNode } from "react";
import { usePage } from "@/api/records";
import type { CollectionName, Collections } from "@/api/types";
import type { ListParams } from "@/lib/useListParams";
import { Pager } from "./Pager";
import type { Selection } from "./RowCheck";
import { Loaded } from "./States";
import { type Column, type Sorting, Table } from "./Table";

interface ListOptions {
  /** The order when the URL names none. */
  sort: string;
  /** The order among ties. */
  thenBy?: string;
  perPage: number;
  filter?: string;
  expand?: string;
  fields?: string;
  /** Further parameters of the list route. */
  query?: Record<string, string>;
}

interface ListPage<Row> {
  query: UseQueryResult<ListResult<Row>>;
  rows: Row[];
  /** Loaded, and nothing matches. */
  empty: boolean;
  sorting: Sorting;
  setPage: (page: number) => void;
}

/** The sort that the URL asks for, without ties: with them, a record could appear on two pages. */
export function totalOrder(
  params: ListParams,
  { sort, thenBy = "created" }: Pick<ListOptions, "sort" | "thenBy">,
): string {
  return `${params.get("sort") || sort},${thenBy},id`;
}

/** The page of a collection that the URL asks for, sorted and paged on the server. */
export function useListPage<Name extends CollectionName>(
  name: Name,
  params: ListParams,
  { perPage, thenBy, ...options }: ListOptions,
): ListPage<Collections[Name]> {
  const sort = params.get("sort") || options.sort;
  const query = usePage(name, params.page, perPage, {
    ...options,
    sort: totalOrder(params, { sort, thenBy }),
  });
  return {
    query,
    rows: query.data?.items ?? [],
    empty: query.data?.totalItems === 0,
    sorting: { value: sort, onChange: (value: string) => params.set("sort", value) },
    setPage: params.setPage,
  };
}

interface RecordTableProps<Row> {
  list: ListPage<Row>;
  label: string;
  /** What is listed, in the singular. */
  noun: string;
  columns: Column<Row>[];
  actions?: (record: Row) => ReactNode;
  selection?: Selection<NoInfer<Row>>;
  empty: ReactNode;
}

/** A list from useListPage, with its pager and its loading, error and empty states. */
export function RecordTable<Row extends { id: string }>(props: RecordTableProps<Row>) {
  const { list, noun, empty, ...table } = props;
  return (
    <Loaded query={list.query}>
      {(page) =>
        list.empty ? (
          empty
        ) : (
          <>
            <Table {...table} rows={page.items} sorting={list.sorting} />
            <Pager list={page} noun={noun} onPage={list.setPage} />
          </>
        )
      }
    </Loaded>
  );
}
