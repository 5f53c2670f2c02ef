import { list, type Parameters } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Reservation } from "../api/types";

/** The tag Name of each that has one, by id. */
export const namesOf = (reservations: Reservation[]): Map<string, string> =>
  new Map(reservations.flatMap(({ id, tags }) => (tags.Name ? [[id, tags.Name]] : [])));

/**
 * The same for a page that is given only ids. History has no bound, so this reads one page of it and one of
 * what is current, and the rest go by their ids.
 */
export function useReservationNames(whose: Parameters | false): Map<string, string> {
  const firstPage = (history: true | null): Promise<Reservation[]> =>
    list<Reservation>("/v1/reservations", "reservations", { ...whose, history }, 1);
  const pages = useQuery(
    async () => (whose ? Promise.all([firstPage(null), firstPage(true)]) : []),
    [whose],
    {
      live: false,
    },
  );
  return namesOf(pages.data?.flat() ?? []);
}
