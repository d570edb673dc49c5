import "./TabbedPage.css";
import { ChevronRight } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link, Redirect, useParams } from "wouter";
import { Page } from "./Page";

export interface Tab {
  /** The last part of the tab's URL; "" for the first tab. */
  slug: string;
  label: string;
  content: ReactNode;
}

interface TabbedPageProps extends Omit<ComponentProps<typeof Page>, "children"> {
  /** The list that the record belongs to. */
  parent: { label: string; href: string };
  tabs: Tab[];
}

/** Leads from a record's page to its list. */
export function Breadcrumb({ label, href }: TabbedPageProps["parent"]) {
  return (
    <nav className="tabbed-parent" aria-label="Breadcrumb">
      <Link href={href}>{label}</Link>
      <ChevronRight />
    </nav>
  );
}

/** The page of one record, for a route of the form "/list/:id/:tab?". */
export function TabbedPage({ parent, tabs, ...page }: TabbedPageProps) {
  const { id, tab = "" } = useParams();
  const base = `${parent.href}/${id}`;
  const current = tabs.find(({ slug }) => slug === tab);
  if (!current) return <Redirect to={base} replace />;

  return (
    <>
      <Breadcrumb {...parent} />
      <Page {...page}>
        <nav className="shell-tabs tabbed-tabs" aria-label="Sections">
          {tabs.map(({ slug, label }) => (
            <Link
              key={slug}
              href={slug ? `${base}/${slug}` : base}
              aria-current={slug === tab ? "page" : undefined}
            >
              {label}
            </Link>
          ))}
        </nav>
        {current.content}
      </Page>
    </>
  );
}
