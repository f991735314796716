// The Cache class. index.d.ts documents it.

const check = require("./arguments.js");
const { toClock } = require("./clock.js");
const { Codec, Flags, isBytes, copyOut, toBuffer } = require("./codec.js");
const { SlabcacheError } = require("./errors.js");
const { Loads } = require("./loading.js");
const { Condition, KEEP_TTL, native } = require("./native.js");

/** @import * as api from "../index.js" */
/** @import { Data, Found } from "./addon.js" */

const BATCH_SIZE = native.flags.length;
const OPEN_OPTIONS = [
  "memoryMb",
  "eviction",
  "maxValueSize",
  "growthFactor",
  "minChunkSize",
  "pageSize",
  "allowOtherUsers",
  "serializer",
  "clock",
];
const WRITE_OPTIONS = ["ttlMs", "tags"];

/** @type {api.Origin[]} */
const ORIGINS = ["created", "joined", "reopened", "recovered", "emptied"];
/** @type {api.Change[]} By their bits, from the lowest. */
const CHANGES = [
  "grew",
  "shrank",
  "reconfigured",
  "optionsUnmet",
  "moved",
  "rebooted",
];

/**
 * @template V
 * @implements {api.Cache<V>}
 */
class Cache {
  #handle;
  #codec;
  #loads;

  /**
   * @param {string | URL | api.CacheOptions | null} [path]
   * @param {api.CacheOptions} [options]
   */
  constructor(path, options) {
    if (typeof path === "object" && !(path instanceof URL) && !options) {
      [path, options] = [undefined, path ?? undefined];
    }
    const given = check.toOptions(options, OPEN_OPTIONS);
    this.#codec = new Codec(given.serializer);
    this.#handle = native.open(
      path === undefined || path === null ? undefined : check.toPath(path),
      check.toEngineOptions(given),
      given.clock === undefined ? undefined : toClock(given.clock),
    );
    this.#loads = new Loads(this.#handle, this.#codec);
  }

  get origin() {
    return ORIGINS[native.origin(this.#handle)];
  }

  get changes() {
    const bits = native.changes(this.#handle);
    return CHANGES.filter((_, bit) => bits & (1 << bit));
  }

  close() {
    native.close(this.#handle);
  }

  [Symbol.dispose]() {
    this.close();
  }

  // ---- Reading ----

  /** @param {api.Key} key */
  get(key) {
    return this.#decode(key, native.get(this.#handle, key));
  }

  /** @param {api.Key} key */
  has(key) {
    return native.getRange(this.#handle, key, 0, 0) !== undefined;
  }

  /** @param {api.Key} key */
  getItem(key) {
    const item = native.getItem(this.#handle, key, false);
    if (item === undefined) return undefined;
    const [found, flags, cas, ttlMs] = item;
    const value = /** @type {V} */ (this.#decode(key, found));
    return { value, flags, cas, ttlMs };
  }

  /** @param {api.Key} key */
  getRaw(key) {
    const item = native.getItem(this.#handle, key, true);
    if (item === undefined) return undefined;
    const [found, flags, cas, ttlMs] = item;
    const value = toBuffer(/** @type {Buffer | number} */ (found));
    return { value, flags, cas, ttlMs };
  }

  /**
   * @param {api.Key} key
   * @param {number} offset
   * @param {number} size
   */
  getRange(key, offset, size = Number.MAX_SAFE_INTEGER) {
    check.toSize(offset, "offset");
    check.toSize(size, "size");
    const found = native.getRange(this.#handle, key, offset, size);
    return found === undefined ? undefined : toBuffer(found);
  }

  /**
   * @param {api.Key} key
   * @param {number} ttlMs
   */
  getAndTouch(key, ttlMs) {
    const ttl = check.toMilliseconds(ttlMs);
    return this.#decode(key, native.getAndTouch(this.#handle, key, ttl));
  }

  /** @param {Iterable<api.Key>} keys */
  getMany(keys) {
    const all = check.toKeys(keys, "keys");
    const values = [];
    for (let first = 0; first < all.length; first += BATCH_SIZE) {
      const batch = all.slice(first, first + BATCH_SIZE);
      const taken = native
        .getMany(this.#handle, batch.length, ...batch)
        .map((found, slot) => (found === null ? null : copyOut(found, slot)));
      for (let i = 0; i < batch.length; i++) {
        const value = taken[i];
        values.push(
          value === null
            ? this.get(batch[i])
            : this.#codec.decode(batch[i], value),
        );
      }
    }
    return /** @type {(V | undefined)[]} */ (values);
  }

  /**
   * @template {V | undefined} R
   * @param {api.Key} key
   * @param {api.Loader<R>} loader
   * @param {api.LoadOptions} [options]
   */
  getOrLoad(key, loader, options) {
    return /** @type {Promise<V | R>} */ (
      this.#loads.getOrLoad(key, loader, options)
    );
  }

  /** @param {api.Key} prefix */
  *keys(prefix = "") {
    const listing = native.openKeys(this.#handle, prefix);
    for (;;) {
      const key = native.nextKey(this.#handle, listing);
      if (key === undefined) return;
      yield key;
    }
  }

  // ---- Writing ----

  /**
   * @param {api.Key} key
   * @param {V} value
   * @param {api.WriteOptions} [options]
   */
  set(key, value, options) {
    const { ttlMs = 0, tags } = check.toOptions(options, WRITE_OPTIONS);
    if (tags === undefined) {
      const { data, flags } = this.#codec.encode(value);
      native.set(this.#handle, key, data, flags, check.toMilliseconds(ttlMs));
    } else {
      this.#storeIf(Condition.ALWAYS, key, value, options);
    }
  }

  /**
   * @param {api.Key} key
   * @param {V} value
   * @param {api.WriteOptions} [options]
   */
  add(key, value, options) {
    return this.#storeIf(Condition.IF_ABSENT, key, value, options);
  }

  /**
   * @param {api.Key} key
   * @param {V} value
   * @param {api.WriteOptions} [options]
   */
  replace(key, value, options) {
    return this.#storeIf(Condition.IF_PRESENT, key, value, options);
  }

  /**
   * @param {api.Key} key
   * @param {V} value
   * @param {bigint} cas
   * @param {api.CasOptions} [options]
   */
  cas(key, value, cas, options) {
    const { keepTtl, ttlMs, tags } = check.toOptions(options, [
      ...WRITE_OPTIONS,
      "keepTtl",
    ]);
    const keeps = check.toBoolean(keepTtl, "keepTtl");
    if (keeps && (ttlMs !== undefined || tags !== undefined)) {
      throw new TypeError("keepTtl cannot be given with ttlMs or tags");
    }
    return this.#store(
      key,
      this.#codec.encode(value),
      keeps ? KEEP_TTL : check.toMilliseconds(ttlMs === undefined ? 0 : ttlMs),
      tags,
      Condition.IF_SAME_CAS,
      check.toToken(cas),
    );
  }

  /**
   * @param {api.Key} key
   * @param {Uint8Array} data
   * @param {number} flags
   * @param {api.WriteOptions} [options]
   */
  setRaw(key, data, flags, options) {
    const { ttlMs = 0, tags } = check.toOptions(options, WRITE_OPTIONS);
    check.toSize(flags, "flags", 2 ** 32 - 1);
    const ttl = check.toMilliseconds(ttlMs);
    this.#store(key, { data, flags }, ttl, tags, Condition.ALWAYS);
  }

  /**
   * @param {Iterable<readonly [api.Key, V]>} entries
   * @param {{ ttlMs?: number }} [options]
   */
  setMany(entries, options) {
    const { ttlMs = 0 } = check.toOptions(options, ["ttlMs"]);
    const ttl = check.toMilliseconds(ttlMs);
    /** @type {(Data | number)[]} */
    let batch = [];
    const flush = () => {
      native.setMany(this.#handle, ttl, batch.length / 3, ...batch);
      batch = [];
    };
    // An iterator may yield the same buffer each time, with new bytes in it.
    const mayReuse = !Array.isArray(entries) && !(entries instanceof Map);
    for (const entry of entries) {
      if (!Array.isArray(entry)) {
        throw new TypeError(
          `an entry must be [key, value], not ${check.show(entry)}`,
        );
      }
      const key = entry[0];
      const { data, flags } = this.#codec.encode(entry[1]);
      batch.push(key, data, flags);
      const borrows = typeof key !== "string" || typeof data !== "string";
      if (batch.length === 3 * BATCH_SIZE || (mayReuse && borrows)) flush();
    }
    flush();
  }

  /**
   * @param {api.Key} key
   * @param {string | Uint8Array} more
   */
  append(key, more) {
    return this.#canExtend(key, more) && native.append(this.#handle, key, more);
  }

  /**
   * @param {api.Key} key
   * @param {string | Uint8Array} more
   */
  prepend(key, more) {
    return (
      this.#canExtend(key, more) && native.prepend(this.#handle, key, more)
    );
  }

  /**
   * @param {api.Key} key
   * @param {number | bigint} delta
   * @param {api.CounterOptions} [options]
   */
  incr(key, delta = 1, options) {
    return this.#count(native.incr, key, delta, options);
  }

  /**
   * @param {api.Key} key
   * @param {number | bigint} delta
   * @param {api.CounterOptions} [options]
   */
  decr(key, delta = 1, options) {
    return this.#count(native.decr, key, delta, options);
  }

  /**
   * @param {api.Key} key
   * @param {number} ttlMs
   */
  touch(key, ttlMs) {
    return native.touch(this.#handle, key, check.toMilliseconds(ttlMs));
  }

  // ---- Deleting ----

  /**
   * @param {api.Key} key
   * @param {{ cas: bigint }} [options]
   */
  delete(key, options) {
    const given = check.toOptions(options, ["cas"]);
    // A token that is undefined, as after a miss, must not delete whatever is there.
    const token = "cas" in given ? check.toToken(given.cas) : undefined;
    return native.delete(this.#handle, key, token);
  }

  /** @param {api.Key} prefix */
  deletePrefix(prefix) {
    return native.deletePrefix(this.#handle, prefix);
  }

  /** @param {api.Key[]} tags */
  invalidate(...tags) {
    for (const tag of tags) native.invalidate(this.#handle, tag);
  }

  clear() {
    native.clear(this.#handle);
  }

  // ---- Statistics and upkeep ----

  /**
   * @param {api.StatsGroup} [group]
   * @returns {any} The overloads in index.d.ts say what.
   */
  stats(group) {
    if (group !== undefined) {
      check.toChoice(group, "group", ["items", "slabs", "sizes", "settings"]);
    }
    const rows = native
      .stats(this.#handle, group ?? "")
      .matchAll(/^(\S+) (.*)$/gm);
    return Object.fromEntries(
      Array.from(rows, ([, name, text]) => {
        const number = Number(text);
        return [name, Number.isNaN(number) ? text : number];
      }),
    );
  }

  resetStats() {
    native.resetStats(this.#handle);
  }

  /** @param {number} memoryMb */
  resize(memoryMb) {
    native.resize(this.#handle, check.toMemoryLimit(memoryMb));
  }

  /** @param {string | URL} path */
  async snapshot(path) {
    await native.snapshot(this.#handle, check.toPath(path));
  }

  /**
   * @param {api.Key} key
   * @param {Found | undefined} found
   */
  #decode(key, found) {
    return /** @type {V | undefined} */ (
      typeof found === "string" || found === undefined
        ? found
        : this.#codec.decode(key, copyOut(found))
    );
  }

  /**
   * @param {number} condition
   * @param {api.Key} key
   * @param {V} value
   * @param {api.WriteOptions | undefined} options
   */
  #storeIf(condition, key, value, options) {
    const { ttlMs = 0, tags } = check.toOptions(options, WRITE_OPTIONS);
    const ttl = check.toMilliseconds(ttlMs);
    return this.#store(key, this.#codec.encode(value), ttl, tags, condition);
  }

  /**
   * @param {api.Key} key
   * @param {{ data: Data, flags: number }} encoded
   * @param {number} ttl
   * @param {Iterable<api.Key> | undefined} tags
   * @param {number} condition
   */
  #store(key, { data, flags }, ttl, tags, condition, cas = 0n) {
    const handle = this.#handle;
    const list = check.toTags(tags);
    return native.store(handle, key, data, flags, ttl, list, condition, cas);
  }

  /**
   * The result keeps its type, so it has to stay readable as that.
   * @param {api.Key} key
   * @param {string | Uint8Array} more
   */
  #canExtend(key, more) {
    const flags = native.flagsOf(this.#handle, key);
    if (flags === undefined) return false;
    if (isBytes(flags)) return true;
    if (flags === Flags.TEXT && typeof more === "string") return true;
    throw new SlabcacheError(
      "SLABCACHE_WRONG_TYPE",
      `cannot extend ${check.show(key)}: only bytes can be extended, or a string with a string`,
    );
  }

  /**
   * @param {typeof native.incr} step
   * @param {api.Key} key
   * @param {number | bigint} delta
   * @param {api.CounterOptions | undefined} options
   * @returns {any} The overloads in index.d.ts say what.
   */
  #count(step, key, delta, options) {
    const { initial, ttlMs } = check.toOptions(options, ["initial", "ttlMs"]);
    if (initial === undefined && ttlMs !== undefined) {
      throw new TypeError(
        "ttlMs applies only to a new counter, so give initial too",
      );
    }
    return step(
      this.#handle,
      key,
      check.toUnsigned(delta, "delta"),
      initial === undefined ? undefined : check.toUnsigned(initial, "initial"),
      ttlMs === undefined ? 0 : check.toMilliseconds(ttlMs),
    );
  }
}

module.exports = { Cache };
