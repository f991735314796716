// Checks of arguments. A misspelt TTL must not become "never".

const { fileURLToPath } = require("node:url");
const { inspect } = require("node:util");

/** @import * as api from "../index.js" */

/** @param {unknown} value */
function show(value) {
  return inspect(value, {
    depth: 0,
    maxArrayLength: 4,
    maxStringLength: 80,
    breakLength: Infinity,
  });
}

const NO_OPTIONS = Object.freeze({});

/**
 * @template {object} T
 * @param {T | undefined} options
 * @param {string[]} names
 * @returns {Partial<T>}
 */
function toOptions(options, names) {
  if (options === undefined) return NO_OPTIONS;
  // A Date, a Map or a promise has no keys, and would pass for no options.
  if (
    options?.constructor !== Object &&
    Object.prototype.toString.call(options) !== "[object Object]"
  ) {
    throw new TypeError(
      `options must be an object such as { ${names[0]} }, not ${show(options)}`,
    );
  }
  for (const name in options) {
    if (!names.includes(name)) {
      throw new TypeError(
        `there is no option ${show(name)} here, only ${names.join(", ")}`,
      );
    }
  }
  return options;
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function toNumber(value, name) {
  if (typeof value !== "number") {
    throw new TypeError(`${name} must be a number, not ${show(value)}`);
  }
  if (Number.isNaN(value)) throw new RangeError(`${name} cannot be NaN`);
  return value;
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function toBoolean(value, name) {
  if (value === undefined || typeof value === "boolean") return value === true;
  throw new TypeError(`${name} must be a boolean, not ${show(value)}`);
}

/**
 * Rounds away from 0, which would mean "never".
 * @param {unknown} value
 */
function toMilliseconds(value, name = "ttlMs") {
  const number = toNumber(value, name);
  return number < 0 ? -1 : Math.min(Math.ceil(number), Number.MAX_SAFE_INTEGER);
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function toSize(value, name, most = Number.MAX_SAFE_INTEGER) {
  const number = toNumber(value, name);
  if (Number.isInteger(number) && number >= 0 && number <= most) return number;
  throw new RangeError(
    `${name} must be an integer from 0 to ${most}, not ${number}`,
  );
}

/** @param {unknown} memoryMb */
function toMemoryLimit(memoryMb) {
  const bytes = Math.ceil(toNumber(memoryMb, "memoryMb") * 2 ** 20);
  if (Number.isSafeInteger(bytes) && bytes >= 0) return bytes;
  throw new RangeError(`memoryMb cannot be ${memoryMb}`);
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function toUnsigned(value, name) {
  if (typeof value !== "bigint") return BigInt(toSize(value, name));
  if (BigInt.asUintN(64, value) === value) return value;
  throw new RangeError(
    `${name} must be from 0 to 2n ** 64n - 1n, not ${value}`,
  );
}

/**
 * A number would already have lost some of a token's bits.
 * @param {unknown} cas
 */
function toToken(cas) {
  if (typeof cas === "bigint") return toUnsigned(cas, "cas");
  throw new TypeError(`cas must be a bigint from getItem(), not ${show(cas)}`);
}

/**
 * Returns an array that the caller does not have.
 * @param {Iterable<api.Key>} keys
 * @param {string} name
 */
function toKeys(keys, name) {
  if (
    typeof keys !== "object" ||
    typeof keys?.[Symbol.iterator] !== "function" ||
    ArrayBuffer.isView(keys)
  ) {
    throw new TypeError(`${name} must be an array, not ${show(keys)}`);
  }
  return [...keys];
}

/** @param {Iterable<api.Key> | undefined} tags */
function toTags(tags) {
  return tags === undefined ? undefined : toKeys(tags, "tags");
}

/**
 * @template {string} T
 * @param {T} value
 * @param {string} name
 * @param {T[]} choices
 */
function toChoice(value, name, choices) {
  if (choices.includes(value)) return value;
  throw new RangeError(
    `${name} must be one of ${choices.map(show).join(", ")}, not ${show(value)}`,
  );
}

/**
 * Gives the bytes that node:fs would.
 * @param {unknown} path
 */
function toPath(path) {
  const text = path instanceof URL ? fileURLToPath(path) : path;
  if (typeof text !== "string") {
    throw new TypeError(`a path must be a string or URL, not ${show(path)}`);
  }
  if (text.includes("\0")) throw new RangeError("a path cannot hold a NUL");
  return Buffer.from(text);
}

/**
 * The engine's options, as the text that it takes.
 * @param {api.CacheOptions} options
 */
function toEngineOptions(options) {
  const { memoryMb, growthFactor, eviction, allowOtherUsers } = options;
  const words = [];
  if (memoryMb !== undefined) words.push(`-m ${toMemoryLimit(memoryMb)}b`);
  if (growthFactor !== undefined) {
    words.push(`-f ${toNumber(growthFactor, "growthFactor")}`);
  }
  for (const [name, flag] of /** @type {const} */ ([
    ["maxValueSize", "-I"],
    ["minChunkSize", "-n"],
    ["pageSize", "--page-size"],
  ])) {
    const size = options[name];
    if (size !== undefined) words.push(`${flag} ${toSize(size, name)}`);
  }
  if (eviction !== undefined) {
    const policy = toChoice(eviction, "eviction", ["segmented", "lru", "none"]);
    words.push(`--eviction ${policy}`);
  }
  if (toBoolean(allowOtherUsers, "allowOtherUsers")) {
    words.push("--allow-other-users");
  }
  return words.join(" ");
}

module.exports = {
  show,
  toBoolean,
  toChoice,
  toEngineOptions,
  toKeys,
  toMemoryLimit,
  toMilliseconds,
  toOptions,
  toPath,
  toSize,
  toTags,
  toToken,
  toUnsigned,
};
