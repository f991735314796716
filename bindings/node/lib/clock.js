const { toSize } = require("./arguments.js");
const { native } = require("./native.js");

/** @import * as api from "../index.js" */

/** @type {WeakMap<api.ManualClock, import("./addon.js").Clock>} */
const clocks = new WeakMap();

/** @param {api.ManualClock} clock */
function toClock(clock) {
  const found = clocks.get(clock);
  if (found === undefined) throw new TypeError("clock must be a ManualClock");
  return found;
}

/** @implements {api.ManualClock} */
class ManualClock {
  constructor() {
    clocks.set(this, native.createClock());
  }

  /** @param {number} milliseconds */
  advance(milliseconds) {
    native.advanceClock(toClock(this), toSize(milliseconds, "milliseconds"));
  }
}

module.exports = { ManualClock, toClock };
