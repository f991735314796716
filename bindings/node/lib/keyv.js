// A store for Keyv 5 and 6. Keyv 6 leaves namespaces to a store only if that has
// every batch method. Its own prefixes would not keep them apart.

const { EventEmitter } = require("node:events");
const { Cache } = require("./cache.js");

/** @import * as api from "../index.js" */

/** @implements {api.KeyvStore} */
class KeyvStore extends EventEmitter {
  #cache;
  #prefix = "keyv::";
  /** @type {string | undefined} */
  #namespace;
  // Keyv 5 offers iterator() only for a store that names a dialect of its list.
  opts = { dialect: "sqlite" };

  /** @param {api.Cache<unknown>} cache */
  constructor(cache) {
    super();
    if (!(cache instanceof Cache)) {
      throw new TypeError("a KeyvStore takes a Cache");
    }
    this.#cache = cache;
  }

  get namespace() {
    return this.#namespace;
  }

  // Escaped, so that no namespace's prefix begins another's.
  set namespace(namespace) {
    this.#namespace = namespace;
    this.#prefix = `keyv:${encodeURIComponent(namespace ?? "")}:`;
  }

  /** @param {string} key */
  async get(key) {
    return this.#cache.get(this.#prefix + key);
  }

  /** @param {string[]} keys */
  async getMany(keys) {
    return this.#cache.getMany(keys.map((key) => this.#prefix + key));
  }

  /** @param {string} key */
  async has(key) {
    return this.#cache.has(this.#prefix + key);
  }

  /**
   * @param {string} key
   * @param {unknown} value
   * @param {number} [ttlMs]
   */
  async set(key, value, ttlMs) {
    const options = { ttlMs: ttlMs ?? 0, tags: [this.#prefix] };
    this.#cache.set(this.#prefix + key, value, options);
    return true;
  }

  /** @param {{ key: string, value: unknown, ttl?: number }[]} entries */
  async setMany(entries) {
    return Promise.all(
      entries.map(({ key, value, ttl }) => this.set(key, value, ttl)),
    );
  }

  /** @param {string[]} keys */
  async hasMany(keys) {
    return keys.map((key) => this.#cache.has(this.#prefix + key));
  }

  /** @param {string} key */
  async delete(key) {
    return this.#cache.delete(this.#prefix + key);
  }

  /** @param {string[]} keys */
  async deleteMany(keys) {
    const deleted = keys.map((key) => this.#cache.delete(this.#prefix + key));
    return deleted.every(Boolean);
  }

  // By a tag, since deleting by prefix would hold up the event loop.
  async clear() {
    this.#cache.invalidate(this.#prefix);
  }

  /** @returns {AsyncGenerator<[string, unknown], void>} */
  async *iterator() {
    const prefix = this.#prefix;
    for (const key of this.#cache.keys(prefix)) {
      const value = this.#cache.get(key);
      if (typeof key === "string" && value !== undefined) {
        yield [key.slice(prefix.length), value];
      }
    }
  }
}

module.exports = { KeyvStore };
