/// <reference types="node" />
/// <reference lib="esnext.disposable" />

import { EventEmitter } from "node:events";

/** 1 to 8,192 bytes. A string stands for its UTF-8. Tags are the same. */
export type Key = string | Uint8Array;

/**
 * What a cache holds with no serializer. Bytes come back as a Buffer. A number
 * must be a safe integer, and an integer comes back as a bigint only if it is not.
 */
export type Value = string | Uint8Array | number | bigint;

/** The module `node:v8` is one. */
export interface Serializer {
  serialize(value: unknown): string | Uint8Array;
  deserialize(bytes: Buffer): unknown;
}

/** An engine option that is left out is the file's, or the default. */
export interface CacheOptions {
  /** The limit on all the cache's memory, in MiB. The default is 64. */
  memoryMb?: number | undefined;
  /** What goes when the cache is full. With `"none"`, the write throws. */
  eviction?: "segmented" | "lru" | "none" | undefined;
  /** In bytes. The default is an eighth of the limit, and the most is half. */
  maxValueSize?: number | undefined;
  /** The growth from one chunk size to the next. */
  growthFactor?: number | undefined;
  /** In bytes. */
  minChunkSize?: number | undefined;
  /** In bytes. */
  pageSize?: number | undefined;
  /** Accept a file that another user owns or can write. */
  allowOtherUsers?: boolean | undefined;
  /** Stores whatever is not a {@link Value}. Without one, that is a TypeError. */
  serializer?: "json" | Serializer | undefined;
  /** For tests. */
  clock?: ManualClock | undefined;
}

export interface WriteOptions {
  /** Rounded up. 0, the default, is never, and a negative TTL expires at once. */
  ttlMs?: number | undefined;
  /** Up to 16. {@link Cache.invalidate} hides every item that has one. */
  tags?: readonly Key[] | ReadonlySet<Key> | undefined;
}

export interface CasOptions extends WriteOptions {
  /** Keep the item's deadline and tags. */
  keepTtl?: boolean | undefined;
}

export interface CounterOptions {
  /** An absent counter starts from this, and then takes the step. */
  initial?: number | bigint | undefined;
  /** The TTL of a new counter. */
  ttlMs?: number | undefined;
}

export interface LoadOptions extends WriteOptions {
  /** For this long past the TTL, callers get the old value while one reloads. */
  staleMs?: number | undefined;
  /** After waiting this long, a caller loads for itself. The default is 60,000. */
  timeoutMs?: number | undefined;
  /** Rejects the call, and lets others load. The loader gets it too. */
  signal?: AbortSignal | undefined;
}

export type Loader<V> = (signal: AbortSignal | undefined) => V | PromiseLike<V>;

export interface Item<V> {
  value: V;
  /** Gives the value's type. */
  flags: number;
  /** The token for {@link Cache.cas}. */
  cas: bigint;
  /** The time left, or 0 for an item that never expires. */
  ttlMs: number;
}

export type Origin =
  "created" | "joined" | "reopened" | "recovered" | "emptied";

export type Change =
  "grew" | "shrank" | "reconfigured" | "optionsUnmet" | "moved" | "rebooted";

export type StatsGroup = "items" | "slabs" | "sizes" | "settings";

/** The general statistics, under memcached's names. */
export interface Stats {
  get_hits: number;
  get_misses: number;
  curr_items: number;
  bytes: number;
  limit_maxbytes: number;
  evictions: number;
  [name: string]: number | string;
}

/**
 * A cache outside the JavaScript heap. Every thread and process that opens one
 * path shares it. `V` is the type of its values, which is not checked at run time.
 */
export class Cache<V = Value> {
  /** Opens the file, which is created if need be. With no path, it is private. */
  constructor(path?: string | URL | null, options?: CacheOptions);
  /** Opens a cache that is private to this object. */
  constructor(options: CacheOptions);

  /** Whether the cache was created, joined, reopened, recovered or emptied. */
  readonly origin: Origin;
  /** What became of options that differed from the file's, and of the file. */
  readonly changes: Change[];

  /** Later calls throw. A cache is also closed when its thread ends. */
  close(): void;
  [Symbol.dispose](): void;

  /** Returns a copy of the value, or undefined. */
  get(key: Key): V | undefined;
  has(key: Key): boolean;
  /** Returns the value with its CAS token and TTL. */
  getItem(key: Key): Item<V> | undefined;
  /** Returns the stored bytes, whatever their type. */
  getRaw(key: Key): Item<Buffer> | undefined;
  /** Returns up to `size` of the stored bytes. The rest is not copied. */
  getRange(key: Key, offset: number, size?: number): Buffer | undefined;
  /** Gets the value and replaces its TTL, in one step. */
  getAndTouch(key: Key, ttlMs: number): V | undefined;
  /** Returns the value of each key, in order. */
  getMany(keys: readonly Key[] | ReadonlySet<Key>): (V | undefined)[];

  /**
   * Returns the value, or else loads and stores it. One caller in all threads and
   * processes loads, while the rest wait without blocking the event loop.
   *
   * A result of undefined is not stored. If the loader throws, so does this call,
   * unless there is a stale value to return.
   */
  getOrLoad<R extends V | undefined>(
    key: Key,
    loader: Loader<R>,
    options?: LoadOptions,
  ): Promise<V | R>;

  /** Lists keys in no order. One that is not text comes as a Buffer. */
  keys(prefix?: Key): IterableIterator<string | Buffer>;

  /** Stores a copy of the value. */
  set(key: Key, value: V, options?: WriteOptions): void;
  /** Stores only if the key is absent. Returns whether it stored. */
  add(key: Key, value: V, options?: WriteOptions): boolean;
  /** Stores only if the key is present. Returns whether it stored. */
  replace(key: Key, value: V, options?: WriteOptions): boolean;
  /** Stores only if the item still has this token. Returns whether it stored. */
  cas(key: Key, value: V, cas: bigint, options?: CasOptions): boolean;
  /** Stores bytes with flags of the caller's. */
  setRaw(
    key: Key,
    data: Uint8Array,
    flags: number,
    options?: WriteOptions,
  ): void;
  /** Sets each entry. If it throws, some may have been stored. */
  setMany(
    entries: Iterable<readonly [Key, V]>,
    options?: { ttlMs?: number | undefined },
  ): void;
  /** Extends a string or bytes. Returns whether the key was present. */
  append(key: Key, more: string | Uint8Array): boolean;
  /** As {@link append}, at the start. */
  prepend(key: Key, more: string | Uint8Array): boolean;

  /**
   * Raises an unsigned 64-bit counter, which wraps. Returns it, as a bigint if it
   * is not a safe integer, or undefined if it is absent and has no `initial`.
   */
  incr(
    key: Key,
    delta: number | bigint,
    options: CounterOptions & { initial: number | bigint },
  ): number | bigint;
  incr(
    key: Key,
    delta?: number | bigint,
    options?: CounterOptions,
  ): number | bigint | undefined;
  /** As {@link incr}, but lowers the counter, which stops at 0. */
  decr(
    key: Key,
    delta: number | bigint,
    options: CounterOptions & { initial: number | bigint },
  ): number | bigint;
  decr(
    key: Key,
    delta?: number | bigint,
    options?: CounterOptions,
  ): number | bigint | undefined;

  /** Replaces the TTL. Returns whether the key was present. */
  touch(key: Key, ttlMs: number): boolean;

  /** With `cas`, only if the item has that token. Returns whether it deleted. */
  delete(key: Key, options?: { cas: bigint }): boolean;
  /** Visits every key. Returns how many it deleted. */
  deletePrefix(prefix: Key): number;
  /** Hides every item that has one of the tags, in constant time. */
  invalidate(...tags: Key[]): void;
  /** Drops every item, in constant time. */
  clear(): void;

  /** The figures cover every user of the cache. */
  stats(group?: undefined): Stats;
  stats(group: StatsGroup): Record<string, number | string>;
  /** Zeroes the counts of events. */
  resetStats(): void;
  /** Changes the memory limit, for every user of the cache. */
  resize(memoryMb: number): void;
  /** Writes the items to a new cache file, off the event loop. A close may reject it. */
  snapshot(path: string | URL): Promise<void>;
}

/** A clock that moves only when told to, so that a test need not sleep. */
export class ManualClock {
  advance(milliseconds: number): void;
}

export type ErrorCode =
  /** A key or option is out of range. */
  | "SLABCACHE_INVALID_ARGUMENT"
  /** The value is larger than `maxValueSize`. */
  | "SLABCACHE_TOO_LARGE"
  /** The cache is full and may not evict. */
  | "SLABCACHE_NO_MEMORY"
  /** A counter holds something else. */
  | "SLABCACHE_NOT_A_NUMBER"
  /** The stored value cannot be decoded or extended. */
  | "SLABCACHE_WRONG_TYPE"
  | "SLABCACHE_IO_ERROR"
  | "SLABCACHE_BAD_FILE"
  | "SLABCACHE_UNSAFE_FILE"
  | "SLABCACHE_CONFLICT"
  | "SLABCACHE_CLOSED";

/** What the cache throws, apart from a TypeError or RangeError for an argument. */
export class SlabcacheError extends Error {
  private constructor();
  readonly code: ErrorCode;
}

// biome-ignore lint/suspicious/noExplicitAny: Keyv's types take nothing narrower.
type KeyvData = any;

/**
 * A store for Keyv, and so for cache-manager. Give each Keyv its own store; they
 * may share a cache. It never closes the cache.
 */
export class KeyvStore extends EventEmitter {
  constructor(cache: Cache<unknown>);
  opts: object;
  namespace?: string | undefined;
  get(key: string): Promise<KeyvData>;
  getMany(keys: string[]): Promise<KeyvData[]>;
  has(key: string): Promise<boolean>;
  set(key: string, value: unknown, ttlMs?: number): Promise<boolean>;
  setMany(
    entries: { key: string; value: unknown; ttl?: number }[],
  ): Promise<KeyvData>;
  hasMany(keys: string[]): Promise<boolean[]>;
  delete(key: string): Promise<boolean>;
  /** Says whether all were present. Keyv 6 repeats that answer for each key. */
  deleteMany(keys: string[]): Promise<boolean>;
  /** Drops the items of this namespace, in constant time. */
  clear(): Promise<void>;
  iterator(): AsyncGenerator<[string, KeyvData], void>;
}
