import { useLocation } from "wouter";

/** Returns the function that goes from a deleted record's page, if that is open, to its list. */
export function useReturnToList(list: string, id: string): () => void {
  const [location, navigate] = useLocation();
  return () => {
    if (location.startsWith(`${list}/${id}`)) navigate(list, { replace: true });
  };
}
