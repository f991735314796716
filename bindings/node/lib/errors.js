/** @import * as api from "../index.js" */

/** @type {Record<number, api.ErrorCode>} */
const CODES = {
  7: "SLABCACHE_INVALID_ARGUMENT",
  8: "SLABCACHE_TOO_LARGE",
  9: "SLABCACHE_NO_MEMORY",
  10: "SLABCACHE_NOT_A_NUMBER",
  12: "SLABCACHE_BAD_FILE",
  13: "SLABCACHE_UNSAFE_FILE",
  14: "SLABCACHE_CONFLICT",
  17: "SLABCACHE_CLOSED",
};

/**
 * The options that the engine's messages know by the command's flags.
 * @type {Record<string, string>}
 */
const OPTIONS = {
  "-m": "memoryMb",
  "-I": "maxValueSize",
  "-f": "growthFactor",
  "-n": "minChunkSize",
  "-M": 'eviction: "none"',
  "--eviction": "eviction",
  "--page-size": "pageSize",
  "--allow-other-users": "allowOtherUsers",
};

/** @implements {api.SlabcacheError} */
class SlabcacheError extends Error {
  /**
   * @param {api.ErrorCode} code
   * @param {string} message
   * @param {ErrorOptions} [options]
   */
  constructor(code, message, options) {
    super(message, options);
    this.code = code;
  }
}
SlabcacheError.prototype.name = "SlabcacheError";

/**
 * @param {number} status
 * @param {string} message
 */
function fromStatus(status, message) {
  const error = new SlabcacheError(
    CODES[status] ?? "SLABCACHE_IO_ERROR",
    message.replace(
      /(?<![^ (])--?[A-Za-z][a-z-]*(?=[ ):,]|$)/g,
      (flag) => OPTIONS[flag] ?? flag,
    ),
  );
  Error.captureStackTrace(error, fromStatus);
  return error;
}

module.exports = { SlabcacheError, fromStatus };
