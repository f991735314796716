// Get-or-load. The engine says who loads, how long to pause and when to give up.
// The pausing is done here, on timers, so that the event loop goes on.

const { AsyncLocalStorage } = require("node:async_hooks");
const { addAbortListener } = require("node:events");
const { isUint8Array } = require("node:util").types;
const { show, toMilliseconds, toOptions, toTags } = require("./arguments.js");
const { copyOut } = require("./codec.js");
const { SlabcacheError } = require("./errors.js");
const { Condition, native } = require("./native.js");

/** @import * as api from "../index.js" */
/** @import { Handle } from "./addon.js" */
/** @typedef {ReturnType<typeof toRequest>} Request */

const OPTIONS = ["ttlMs", "staleMs", "tags", "timeoutMs", "signal"];
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * The caller may reuse the bytes of a key or tag during the load.
 * @param {api.Key} key
 */
function copy(key) {
  return typeof key === "object" && isUint8Array(key) ? Buffer.from(key) : key;
}

/**
 * @param {api.Key} key
 * @param {api.LoadOptions | undefined} options
 */
function toRequest(key, options) {
  const {
    ttlMs = 0,
    staleMs = 0,
    tags,
    timeoutMs = 60_000,
    signal,
  } = toOptions(options, OPTIONS);
  if (signal !== undefined && typeof signal?.throwIfAborted !== "function") {
    throw new TypeError(`signal must be an AbortSignal, not ${show(signal)}`);
  }
  return {
    key: copy(key),
    ttlMs: toMilliseconds(ttlMs),
    staleMs: toMilliseconds(staleMs, "staleMs"),
    timeoutMs: toMilliseconds(timeoutMs, "timeoutMs"),
    tags: toTags(tags)?.map(copy),
    signal,
  };
}

/**
 * Settles as the promise does, unless the signal is aborted first.
 * @template T
 * @param {T | PromiseLike<T>} promise
 * @param {AbortSignal | undefined} signal
 * @returns {Promise<T>}
 */
async function abortable(promise, signal) {
  if (signal === undefined) return promise;
  /** @type {Disposable | undefined} */
  let listener;
  try {
    return await new Promise((resolve, reject) => {
      listener = addAbortListener(signal, () => reject(signal.reason));
      Promise.resolve(promise).then(resolve, reject);
    });
  } finally {
    listener?.[Symbol.dispose]();
  }
}

/**
 * The leases of the loaders that the running code was called from. A loader that
 * asks for its own key must not wait for itself.
 * @type {AsyncLocalStorage<bigint[]>}
 */
const heldLeases = new AsyncLocalStorage();
let runningLoaders = 0;

/**
 * @template T
 * @param {bigint} lease
 * @param {() => Promise<T>} run
 */
async function holding(lease, run) {
  runningLoaders++;
  try {
    return await heldLeases.run([...(heldLeases.getStore() ?? []), lease], run);
  } finally {
    // Before Node 24, every promise is slower while a storage is in use.
    if (--runningLoaders === 0) heldLeases.disable();
  }
}

/** A caller that waits for another's load. */
class Waiter {
  wake = () => {};

  /**
   * @param {number} milliseconds
   * @param {AbortSignal | undefined} signal
   */
  async sleep(milliseconds, signal) {
    let timer;
    const woken = new Promise((resolve) => {
      this.wake = () => resolve(undefined);
      timer = setTimeout(resolve, Math.min(milliseconds, LONGEST_TIMER_MS));
    });
    try {
      await abortable(woken, signal);
    } finally {
      clearTimeout(timer);
    }
  }
}

class Loads {
  #handle;
  #codec;
  /**
   * Those who wait for each lease. Only the first polls, and it wakes the next
   * when it leaves, so that thousands of waiters cost no more than one.
   * @type {Map<bigint, { first: Waiter, rest: Set<Waiter> }>}
   */
  #queues = new Map();
  /** @type {Set<string>} */
  #warnings = new Set();

  /**
   * @param {Handle} handle
   * @param {InstanceType<typeof import("./codec.js").Codec>} codec
   */
  constructor(handle, codec) {
    this.#handle = handle;
    this.#codec = codec;
  }

  /**
   * @param {api.Key} key
   * @param {api.Loader<unknown>} loader
   * @param {api.LoadOptions | undefined} options
   */
  async getOrLoad(key, loader, options) {
    if (typeof loader !== "function") {
      throw new TypeError(`loader must be a function, not ${show(loader)}`);
    }
    const request = toRequest(key, options);
    const { signal } = request;
    let attempt = this.#begin(request, 0n);
    if (attempt.state === "busy")
      attempt = await this.#wait(request, attempt.lease);
    if (attempt.state === "found")
      return this.#codec.decode(key, attempt.value);

    const load = () => abortable(loader(signal), signal);
    if (attempt.state !== "leased") return load();
    let value;
    try {
      value = await holding(attempt.lease, load);
    } catch (error) {
      const wasHeld = native.abandonLoad(
        this.#handle,
        request.key,
        attempt.lease,
      );
      if (!wasHeld || attempt.value === undefined || signal?.aborted)
        throw error;
      this.#warn("A reload failed, so the stale value was returned", error);
      return this.#codec.decode(key, attempt.value);
    }
    if (value !== undefined && request.ttlMs >= 0) {
      this.#finish(request, attempt.lease, value);
    } else if (attempt.value !== undefined) {
      // A result that expires at once ends the stale value.
      this.#finish({ ...request, ttlMs: -1 }, attempt.lease, "");
    } else {
      // No value will come, so the waiters must load at once, and not in turn.
      native.abandonLoad(this.#handle, request.key, attempt.lease);
    }
    return value;
  }

  /**
   * With "leased", the value is the stale one. With "busy" or "full", a caller
   * that goes on loads without a lease.
   * @param {Request} request
   * @param {bigint} awaited
   * @returns {{
   *   state: "found" | "leased" | "busy" | "full",
   *   lease: bigint,
   *   value: ReturnType<typeof copyOut>,
   * }}
   */
  #begin({ key, timeoutMs, staleMs, tags, signal }, awaited) {
    signal?.throwIfAborted();
    const handle = this.#handle;
    let found;
    try {
      found = native.beginLoad(handle, key, timeoutMs, staleMs, tags, awaited);
    } catch (error) {
      if (!(error instanceof SlabcacheError)) throw error;
      if (error.code !== "SLABCACHE_NO_MEMORY") throw error;
      this.#warn("A loaded value was not cached", error);
      return { state: "full", lease: 0n, value: undefined };
    }
    if (!Array.isArray(found)) {
      return { state: "found", lease: 0n, value: copyOut(found) };
    }
    const [isOwn, lease, stale] = found;
    return { state: isOwn ? "leased" : "busy", lease, value: copyOut(stale) };
  }

  /**
   * @param {Request} request
   * @param {bigint} lease
   */
  async #wait(request, lease) {
    const start = performance.now();
    const waiter = new Waiter();
    const queue = this.#queues.get(lease) ?? { first: waiter, rest: new Set() };
    this.#queues.set(lease, queue);
    if (queue.first !== waiter) queue.rest.add(waiter);
    try {
      for (let awaited = lease; ; ) {
        const waitedMs = performance.now() - start;
        const pauseUs = native.loadPause(waitedMs * 1000, request.timeoutMs);
        const givesUp =
          pauseUs === 0 || heldLeases.getStore()?.includes(awaited);
        if (!givesUp) {
          await waiter.sleep(
            queue.first === waiter
              ? pauseUs / 1000
              : request.timeoutMs - waitedMs,
            request.signal,
          );
        }
        const attempt = this.#begin(request, awaited);
        if (attempt.state !== "busy" || givesUp) return attempt;
        awaited = attempt.lease;
      }
    } finally {
      if (!queue.rest.delete(waiter)) {
        const [next] = queue.rest;
        if (next === undefined) {
          this.#queues.delete(lease);
        } else {
          queue.rest.delete(next);
          queue.first = next;
          next.wake();
        }
      }
    }
  }

  /**
   * Stores the loader's value if that can be done, and ends the lease.
   * @param {Request} request
   * @param {bigint} lease
   * @param {unknown} value
   */
  #finish({ key, ttlMs }, lease, value) {
    const handle = this.#handle;
    const condition = Condition.IF_LEASE_HELD;
    try {
      const { data, flags } = this.#codec.encode(value);
      native.store(
        handle,
        key,
        data,
        flags,
        ttlMs,
        undefined,
        condition,
        lease,
      );
    } catch (error) {
      native.abandonLoad(handle, key, lease);
      if (!(error instanceof SlabcacheError)) throw error;
      this.#warn("A loaded value was not cached", error);
    }
  }

  /**
   * Warns once of each kind of event.
   * @param {string} event
   * @param {unknown} error
   */
  #warn(event, error) {
    const code = error instanceof SlabcacheError ? error.code : undefined;
    if (this.#warnings.has(event + code)) return;
    this.#warnings.add(event + code);
    const cause = error instanceof Error ? error.message : show(error);
    process.emitWarning(`${event}: ${cause}`, "SlabcacheWarning");
  }
}

module.exports = { Loads };
