import type { JSX } from "preact";
import { ApiError, STALE_PRICE } from "../api/client";
import type { Catalog, Pool } from "../api/types";
import { Select } from "../parts/forms";
import { choose, type Route } from "../route";

/** What each form's view is given: the pools that sell it, and the one chosen. */
export interface Shop {
  catalog: Catalog;
  pools: Pool[];
  pool: Pool;
  query: Route["query"];
}

type Place = Pick<Pool, "instance_type" | "zone">;

export function samePlace(one: Place, other: Place): boolean {
  return one.instance_type === other.instance_type && one.zone === other.zone;
}

export function dearestFirst(one: Pool, other: Pool): number {
  return Number(other.price) - Number(one.price) || one.instance_type.localeCompare(other.instance_type);
}

export function PoolChoice({ pools, pool }: Shop): JSX.Element {
  return (
    <Select
      label="Type and zone"
      value={String(pools.indexOf(pool))}
      options={pools.map((it, index) => [
        String(index),
        `${it.instance_type}${it.part_of ? ` (${it.gpus} × ${it.accelerator})` : ""} in ${it.zone}`,
      ])}
      onChange={(event) => {
        const chosen = pools[Number(event.currentTarget.value)];
        choose({ type: chosen?.instance_type, zone: chosen?.zone });
      }}
    />
  );
}

/** An hourly rate is not part of its order, so it is read once more just before ordering. */
export async function requireSame<T>(shown: T, current: Promise<T>): Promise<void> {
  if (JSON.stringify(shown) !== JSON.stringify(await current)) throw new ApiError("", STALE_PRICE);
}
