// The functions of native/. They trust their arguments, but for keys and tags.

import type { Key } from "../index.js";

export type Handle = { readonly kind: "cache" };
export type Clock = { readonly kind: "clock" };
export type Listing = { readonly kind: "listing" };
export type Data = string | Uint8Array;
export type Tags = Key[] | undefined;

/**
 * Text, a large value's bytes, or the size of a value that lies in a slot of
 * `scratch`. Unless it is text, `flags` has its flags until the next call.
 */
export type Found = string | Buffer | number;

/** Whether the lease is the caller's, the lease, and any stale value. */
export type Lease = [boolean, bigint, Found | undefined];

type Count = (
  cache: Handle,
  key: Key,
  delta: bigint,
  initial: bigint | undefined,
  ttlMs: number,
) => number | bigint | undefined;

export interface Addon {
  /** Equal slots, one for each key of a batch. Other reads use the first. */
  scratch: Uint8Array;
  /** One for each slot. */
  flags: Uint32Array;

  createClock(): Clock;
  advanceClock(clock: Clock, milliseconds: number): void;
  open(path: Data | undefined, options: string, clock?: Clock): Handle;
  close(cache: Handle): void;
  origin(cache: Handle): number;
  changes(cache: Handle): number;
  resize(cache: Handle, bytes: number): void;
  stats(cache: Handle, group: string): string;
  resetStats(cache: Handle): void;
  snapshot(cache: Handle, path: Data): Promise<void>;

  get(cache: Handle, key: Key): Found | undefined;
  getItem(
    cache: Handle,
    key: Key,
    raw: boolean,
  ): [value: Found, flags: number, cas: bigint, ttlMs: number] | undefined;
  getRange(
    cache: Handle,
    key: Key,
    offset: number,
    size: number,
  ): Buffer | number | undefined;
  getAndTouch(cache: Handle, key: Key, ttlMs: number): Found | undefined;
  /** Gives null for a value that is larger than a slot. */
  getMany(
    cache: Handle,
    count: number,
    ...keys: Key[]
  ): (Found | undefined | null)[];
  flagsOf(cache: Handle, key: Key): number | undefined;
  openKeys(cache: Handle, prefix: Key): Listing;
  /** It takes the cache so that the cache is not collected meanwhile. */
  nextKey(cache: Handle, listing: Listing): string | Buffer | undefined;

  set(cache: Handle, key: Key, data: Data, flags: number, ttlMs: number): void;
  store(
    cache: Handle,
    key: Key,
    data: Data,
    flags: number,
    ttlMs: number,
    tags: Tags,
    condition: number,
    token: bigint,
  ): boolean;
  /** Takes a key, data and flags for each item. */
  setMany(
    cache: Handle,
    ttlMs: number,
    count: number,
    ...items: (Data | number)[]
  ): void;
  append(cache: Handle, key: Key, data: Data): boolean;
  prepend(cache: Handle, key: Key, data: Data): boolean;
  incr: Count;
  decr: Count;
  touch(cache: Handle, key: Key, ttlMs: number): boolean;
  delete(cache: Handle, key: Key, cas: bigint | undefined): boolean;
  invalidate(cache: Handle, tag: Key): void;
  deletePrefix(cache: Handle, prefix: Key): number;
  clear(cache: Handle): void;

  /** Never waits. `awaited` is the lease that the last try met, or 0. */
  beginLoad(
    cache: Handle,
    key: Key,
    leaseMs: number,
    staleMs: number,
    tags: Tags,
    awaited: bigint,
  ): Found | Lease;
  loadPause(waitedUs: number, waitMs: number): number;
  abandonLoad(cache: Handle, key: Key, lease: bigint): boolean;
}
