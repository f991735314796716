const { Cache } = require("./cache.js");
const { ManualClock } = require("./clock.js");
const { SlabcacheError } = require("./errors.js");
const { KeyvStore } = require("./keyv.js");

// ES modules can import the names of an object literal such as this.
module.exports = { Cache, KeyvStore, ManualClock, SlabcacheError };
