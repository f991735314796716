const { fromStatus } = require("./errors.js");

function loadAddon() {
  const path = "../addon/slabcache.node";
  try {
    return require(path);
  } catch (cause) {
    throw new Error(
      "slabcache's addon is not built for this machine. Allow the package's install script, and run: npm rebuild slabcache",
      { cause },
    );
  }
}

/** @type {import("./addon.js").Addon} */
const native = loadAddon().initialize(
  fromStatus,
  (/** @type {unknown[]} */ ...values) => values,
);

/** The conditions of a write, as slabcache.h numbers them. */
const Condition = {
  ALWAYS: 0,
  IF_ABSENT: 1,
  IF_PRESENT: 2,
  IF_SAME_CAS: 3,
  IF_LEASE_HELD: 4,
};

const KEEP_TTL = -(2 ** 63);

module.exports = { Condition, KEEP_TTL, native };
