// Turns values into data and flags, and back. bindings/vectors.json has the cases.

const { isUint8Array } = require("node:util").types;
const { show } = require("./arguments.js");
const { SlabcacheError } = require("./errors.js");
const { native } = require("./native.js");

/** @import * as api from "../index.js" */
/** @import { Data, Found } from "./addon.js" */

const Flags = { BYTES: 0, SERIALIZED: 1, INTEGER: 2, TEXT: 16 };

const { scratch, flags: flagsOfSlot } = native;
const SLOT_SIZE = scratch.length / flagsOfSlot.length;

/**
 * Whether the flags are among the 256 of Python's large pickles.
 * @param {number} flags
 */
function isPickle(flags) {
  return flags >>> 8 === 0x534c42;
}

/**
 * Whether a value with these flags reads as a Buffer.
 * @param {number} flags
 */
function isBytes(flags) {
  return (
    flags !== Flags.SERIALIZED &&
    flags !== Flags.INTEGER &&
    flags !== Flags.TEXT &&
    !isPickle(flags)
  );
}

/** @param {Buffer | number} found */
function toBuffer(found, slot = 0) {
  if (typeof found !== "number") return found;
  const buffer = Buffer.allocUnsafe(found);
  buffer.set(new Uint8Array(scratch.buffer, slot * SLOT_SIZE, found));
  return buffer;
}

/** A value that is out of the scratch bytes, but has yet to be decoded. */
class Encoded {
  /**
   * @param {Buffer} bytes
   * @param {number} flags
   */
  constructor(bytes, flags) {
    this.bytes = bytes;
    this.flags = flags;
  }
}

/**
 * Must follow a read before any of the user's code runs, which could read too.
 * @param {Found | undefined} found
 */
function copyOut(found, slot = 0) {
  if (typeof found === "string" || found === undefined) return found;
  const bytes = toBuffer(found, slot);
  const flags = flagsOfSlot[slot];
  return isBytes(flags) ? bytes : new Encoded(bytes, flags);
}

/**
 * JSON would turn NaN into null, and a Map, a promise or an ArrayBuffer into {}.
 * @param {unknown} value
 */
function suitsJson(value) {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object" || value === null) return true;
  return (
    Array.isArray(value) ||
    "toJSON" in value ||
    Object.prototype.toString.call(value) === "[object Object]"
  );
}

/** @type {api.Serializer} */
const JSON_SERIALIZER = {
  serialize(value) {
    if (!suitsJson(value))
      throw new TypeError(`JSON cannot hold ${show(value)}`);
    return JSON.stringify(value);
  },
  deserialize: (bytes) => JSON.parse(bytes.toString()),
};

class Codec {
  #serializer;

  /** @param {api.CacheOptions["serializer"]} option */
  constructor(option) {
    const serializer = option === "json" ? JSON_SERIALIZER : option;
    if (
      serializer !== undefined &&
      (typeof serializer?.serialize !== "function" ||
        typeof serializer.deserialize !== "function")
    ) {
      throw new TypeError(
        'serializer must be "json", or have serialize() and deserialize()',
      );
    }
    this.#serializer = serializer;
  }

  /**
   * @param {unknown} value
   * @returns {{ data: Data, flags: number }}
   */
  encode(value) {
    let data;
    let flags;
    if (typeof value === "string") {
      data = value;
      flags = Flags.TEXT;
    } else if (typeof value === "bigint" || Number.isSafeInteger(value)) {
      data = String(value);
      flags = Flags.INTEGER;
    } else if (isUint8Array(value)) {
      data = value;
      flags = Flags.BYTES;
    } else {
      data = this.#serialize(value);
      flags = Flags.SERIALIZED;
    }
    return { data, flags };
  }

  /**
   * @param {api.Key} key
   * @param {ReturnType<typeof copyOut>} taken
   * @returns {unknown}
   */
  decode(key, taken) {
    if (!(taken instanceof Encoded)) return taken;
    try {
      return this.#decode(taken);
    } catch (cause) {
      throw new SlabcacheError(
        "SLABCACHE_WRONG_TYPE",
        `cannot decode the value of ${show(key)}, which has flags ${taken.flags}: ${cause instanceof Error ? cause.message : cause}`,
        { cause },
      );
    }
  }

  /** @param {unknown} value */
  #serialize(value) {
    if (value === undefined) throw new TypeError("a value cannot be undefined");
    if (this.#serializer === undefined) {
      throw new TypeError(
        `a value must be a string, a Uint8Array, a safe integer or a bigint, not ${show(value)}. For others, open the cache with { serializer: "json" }`,
      );
    }
    const data = this.#serializer.serialize(value);
    if (typeof data === "string" || isUint8Array(data)) return data;
    throw new TypeError(`the serializer gave ${show(data)} for ${show(value)}`);
  }

  /** @param {Encoded} encoded */
  #decode({ bytes, flags }) {
    if (flags === Flags.INTEGER) {
      const digits = bytes.toString("latin1");
      if (!/^[+-]?\d+$/.test(digits)) throw new Error("it is not an integer");
      const number = Number(digits);
      return Number.isSafeInteger(number) ? number : BigInt(digits);
    }
    if (flags === Flags.TEXT) throw new Error("it is not UTF-8");
    if (isPickle(flags)) throw new Error("it is a Python pickle");
    if (this.#serializer === undefined) {
      throw new Error("it was serialized, and this cache has no serializer");
    }
    return this.#serializer.deserialize(bytes);
  }
}

module.exports = { Codec, Flags, isBytes, copyOut, toBuffer };
