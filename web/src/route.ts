// What is on screen follows from what comes after the #, so that any view can be shared as a link.

import { useEffect, useState } from "preact/hooks";
import { type Parameters, withQuery } from "./api/client";

export interface Route {
  page: string;
  item: string;
  query: Record<string, string | undefined>;
}

function decoded(item: string): string {
  try {
    return decodeURIComponent(item);
  } catch {
    return item;
  }
}

function current(): Route {
  const [place = "", query] = location.hash.split("?", 2);
  const [, page = "", item = ""] = place.split("/");
  return { page, item: decoded(item), query: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute(): Route {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const update = (): void => setHash(location.hash);
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return current();
}

export function link(place: string, query?: Parameters): string {
  return withQuery(`#/${place}`, query);
}

/** Where to show what a purchase made. Its reply may not have been had. */
export function bookedPage(reply: unknown): string {
  type Made = { id?: string; request?: Made | null; reservation?: Made | null; reservations?: Made[] };
  const made = reply as Made | undefined;
  const id = (made?.request ?? made?.reservation ?? made?.reservations?.[0] ?? made)?.id;
  return id ? link(`capacity/${id}`, { booked: 1 }) : link("capacity");
}

/** Changes this view's choices, and adds nothing to the browser's history. */
export function choose(changes: Parameters): void {
  const { page, item, query } = current();
  location.replace(link(item ? `${page}/${encodeURIComponent(item)}` : page, { ...query, ...changes }));
}
