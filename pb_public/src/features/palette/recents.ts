import { useEffect } from "react";
import { useLocation } from "wouter";
import { useUser } from "@/api/session";

const KEPT = 6;
const RECORD_PAGE = /^\/(machines|clusters|networks)\/[a-z0-9]+/;

function storageKey(userId: string): string {
  return `talos-manager-recents-${userId}`;
}

/** The paths of the records that the user opened last. No names: access to them may have ended. */
export function recentPaths(userId: string): string[] {
  return (localStorage.getItem(storageKey(userId)) ?? "").split(" ").filter(Boolean);
}

/** Notes each record whose page is opened. */
export function useRecordVisits(): void {
  const { id } = useUser();
  const path = RECORD_PAGE.exec(useLocation()[0])?.[0];
  useEffect(() => {
    if (!path) return;
    const paths = [...new Set([path, ...recentPaths(id)])].slice(0, KEPT);
    localStorage.setItem(storageKey(id), paths.join(" "));
  }, [id, path]);
}
