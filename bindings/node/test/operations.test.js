import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { createRequire } from "node:module";
import test from "node:test";
import { pathToFileURL } from "node:url";
import v8 from "node:v8";
import { Cache, SlabcacheError } from "slabcache";
import { error, newPath, open } from "./support.js";

test("require and import give the same classes", () => {
  assert.equal(createRequire(import.meta.url)("slabcache").Cache, Cache);
});

test("conditional writes", (t) => {
  const { cache } = open(t);
  assert.equal(cache.replace("key", "a"), false);
  assert.equal(cache.add("key", "b"), true);
  assert.equal(cache.add("key", "c"), false);
  const { cas } = cache.getItem("key");
  assert.equal(cache.cas("key", "d", cas), true);
  assert.equal(cache.cas("key", "e", cas), false);
  assert.equal(cache.delete("key", { cas }), false);
  assert.equal(cache.get("key"), "d");
  assert.equal(cache.replace("key", "f"), true);
  assert.equal(cache.delete("key", { cas: cache.getItem("key").cas }), true);
  assert.deepEqual([cache.has("key"), cache.delete("key")], [false, false]);
});

test("every bit of a CAS token counts", (t) => {
  const { cache } = open(t);
  cache.set("key", "a");
  const { cas } = cache.getItem("key");
  for (let bit = 0n; bit < 64n; bit++) {
    assert.equal(cache.cas("key", "b", cas ^ (1n << bit)), false);
  }
  assert.throws(() => cache.cas("key", "b", Number(cas)), TypeError);
  assert.throws(() => cache.cas("key", "b", cas + 2n ** 64n), RangeError);
});

test("TTLs and tags", (t) => {
  const { cache, clock } = open(t);
  cache.set("key", "a", { ttlMs: 100, tags: ["red", Buffer.from("blue")] });
  clock.advance(40);
  cache.cas("key", "b", cache.getItem("key").cas, { keepTtl: true });
  assert.equal(cache.getItem("key").ttlMs, 60);
  assert.equal(cache.getAndTouch("key", 500), "b");
  clock.advance(499);
  assert.equal(cache.has("key"), true);
  cache.invalidate("green", "blue");
  assert.equal(cache.touch("key", 1), false);
  for (const ttlMs of [2 ** 63, 1e300, Infinity]) {
    cache.set("key", "a", { ttlMs });
    assert.ok(cache.getItem("key").ttlMs > 2 ** 40);
  }
  cache.set("key", "a", { ttlMs: Number.MIN_VALUE });
  assert.equal(cache.getItem("key").ttlMs, 1);
  cache.set("key", "a", { ttlMs: -Infinity });
  assert.equal(cache.has("key"), false);
});

test("values of every size and kind, singly and in a batch", async (t) => {
  const { cache } = open(t, { memoryMb: 64 });
  const sizes = [0, 7, 8, 9, 254, 255, 256, 2240, 2241, 71680, 71681, 1 << 20];
  const values = sizes.flatMap((size) => [
    randomBytes(size),
    "x".repeat(size),
    `${"x".repeat(size)}é`,
    "語".repeat(size),
  ]);
  const keys = values.map((_, i) => "k".repeat(230 + i));
  cache.setMany(keys.map((key, i) => [key, values[i]]));
  assert.deepEqual(cache.getMany(keys), values);
  for (const [i, key] of keys.entries()) {
    assert.deepEqual(cache.get(key), values[i]);
    assert.deepEqual(cache.getAndTouch(key, 0), values[i]);
    assert.deepEqual(await cache.getOrLoad(key, assert.fail), values[i]);
    const stored = Buffer.from(values[i]);
    assert.deepEqual(cache.getRange(key, 3), stored.subarray(3));
    assert.deepEqual(cache.getRange(key, 5, 3), stored.subarray(5, 8));
  }
  assert.equal(cache.getRange("absent", 0, 1), undefined);
});

test("a view is stored without the rest of its buffer", (t) => {
  const { cache } = open(t);
  const view = new Uint8Array([1, 2, 3, 4]).subarray(1, 3);
  cache.set(view, view);
  assert.deepEqual(cache.get(Buffer.from([2, 3])), Buffer.from([2, 3]));
});

test("setMany takes an iterator that reuses a buffer", (t) => {
  const { cache } = open(t);
  function* entries(buffer = Buffer.alloc(1)) {
    for (const byte of [1, 2]) yield [`k${byte}`, buffer.fill(byte)];
  }
  cache.setMany(entries());
  assert.deepEqual(cache.getMany(["k1", "k2"]), [Buffer.of(1), Buffer.of(2)]);
});

test("a serializer may use the cache", (t) => {
  const deserialize = (bytes) => {
    cache.getMany(["other", "other"]);
    return v8.deserialize(bytes);
  };
  const { cache } = open(t, { serializer: { ...v8, deserialize } });
  const values = [new Map([[1, 2]]), new Date(5), null, 0.5];
  cache.set("other", Buffer.alloc(100));
  cache.setMany(values.map((value, i) => [`${i}`, value]));
  assert.deepEqual(cache.getMany(["0", "1", "2", "3"]), values);
});

test("append, prepend and counters", (t) => {
  const { cache } = open(t);
  assert.equal(cache.append("text", "b"), false);
  assert.equal(cache.incr("count"), undefined);
  cache.setMany(Object.entries({ text: "b", count: 41 }));
  assert.ok(cache.append("text", "é") && cache.prepend("text", "a"));
  assert.deepEqual([cache.get("text"), cache.incr("count")], ["abé", 42]);
  assert.throws(() => cache.append("count", "0"), error("WRONG_TYPE"));
  assert.throws(
    () => cache.append("text", Buffer.of(255)),
    error("WRONG_TYPE"),
  );
  assert.throws(() => cache.decr("text"), error("NOT_A_NUMBER"));
});

test("listing, deleting and statistics", (t) => {
  const { cache } = open(t);
  const twoHalves = Buffer.from("eda0bdedb982", "hex");
  for (const key of ["a:1", "a:2", twoHalves]) cache.set(key, 1);
  assert.deepEqual([...cache.keys("a:")].sort(), ["a:1", "a:2"]);
  assert.equal(cache.deletePrefix("a:"), 2);
  assert.deepEqual([...cache.keys()], [twoHalves]);
  assert.ok(cache.has(twoHalves) && !cache.has("absent"));
  assert.deepEqual([cache.stats().get_hits, cache.stats().get_misses], [1, 1]);
  cache.resetStats();
  cache.clear();
  assert.deepEqual(
    [cache.stats().get_misses, cache.stats().curr_items],
    [0, 0],
  );
});

test("options, resizing and snapshots", async (t) => {
  const path = newPath(t);
  const { cache } = open(t, {
    eviction: "lru",
    growthFactor: 1.5,
    maxValueSize: 1000,
    minChunkSize: 64,
    pageSize: 65536,
  });
  cache.set("key", "value");
  cache.resize(32);
  await cache.snapshot(pathToFileURL(path));
  const copy = new Cache(path);
  const settings = copy.stats("settings");
  assert.deepEqual(settings, {
    ...settings,
    maxbytes: 32 << 20,
    eviction_policy: "lru",
    growth_factor: 1.5,
    item_size_max: 1000,
    chunk_size: 64,
    page_size: 65536,
  });
  assert.deepEqual([copy.origin, copy.get("key")], ["reopened", "value"]);
  const smaller = new Cache(path, { memoryMb: 8 });
  assert.deepEqual(smaller.changes, ["optionsUnmet"]);
  await assert.rejects(cache.snapshot(path), {
    message: /cache: .*(open|use)/,
  });
  smaller.close();
  copy.close();
});

test("the engine's errors name this package's options", (t) => {
  const { cache } = open(t, { maxValueSize: 10 });
  const tooLarge = error("TOO_LARGE", /maxValueSize/);
  assert.throws(() => cache.set("key", "x".repeat(11)), tooLarge);
  assert.throws(() => cache.setMany([["key", "x".repeat(11)]]), tooLarge);
  assert.throws(() => cache.get(""), SlabcacheError);
  assert.throws(() => cache.get("é".repeat(4097)), /8194/);
  assert.throws(
    () => new Cache({ memoryMb: 0 }),
    error("INVALID_ARGUMENT", /memoryMb/),
  );
});

test("a wrong argument is an error, and changes nothing", (t) => {
  const { cache } = open(t);
  const path = newPath(t);
  cache.set("key", 1);
  const values = [undefined, null, {}, 0.5, NaN, 2 ** 53, true, Symbol()];
  const typeErrors = [
    ...values.map((value) => () => cache.set("key", value)),
    ...values.map((key) => () => cache.get(key)),
    () => cache.set("key", new Float64Array(1)),
    () => cache.set(new Uint16Array(1), 2),
    () => cache.set("key", 2, 5000),
    () => cache.set("key", 2, null),
    () => cache.set("key", 2, new Date()),
    () => cache.set("key", 2, new Map([["ttlMs", 5]])),
    () => cache.delete("key", { cas: undefined }),
    ...[NaN, new Map(), new ArrayBuffer(1), Promise.resolve(), () => {}].map(
      (value) => () => open(t, { serializer: "json" }).cache.set("key", value),
    ),
    () => cache.set("key", 2, { ttl: 5000 }),
    () => cache.set("key", 2, { ttlMs: "5000" }),
    () => cache.set("key", 2, { ttlMs: null }),
    () => cache.set("key", 2, { tags: "tag" }),
    () => cache.set("key", 2, { tags: [7] }),
    () => cache.touch("key"),
    () => cache.getMany("key"),
    () => cache.setMany(["ab"]),
    () => cache.deletePrefix(),
    () => cache.incr("key", "1"),
    () => cache.incr("key", 1, { ttlMs: 5 }),
    () => new Cache(7),
    () => new Cache(Buffer.from(path)),
    () => new Cache(path, { memory: 8 }),
    () => new Cache(path, { serializer: JSON }),
    () => new Cache(path, { clock: {} }),
  ];
  for (const call of typeErrors) assert.throws(call, TypeError, `${call}`);
  const rangeErrors = [
    () => cache.set("key", 2, { ttlMs: NaN }),
    () => cache.incr("key", -1),
    () => cache.incr("key", 0.5),
    () => cache.incr("key", 2 ** 53),
    () => cache.incr("key", 2n ** 64n),
    () => cache.getRange("key", -1),
    () => cache.resize(-1),
    () => new Cache(`${path}\0`),
    () => new Cache(path, { eviction: "lru -m 1" }),
  ];
  for (const call of rangeErrors) assert.throws(call, RangeError, `${call}`);
  assert.equal(cache.get("key"), 1);
});

test("every call on a closed cache is an error", async (t) => {
  const { cache } = open(t);
  cache.setMany(Object.entries({ a: 1, b: 2 }));
  const keys = cache.keys();
  keys.next();
  cache[Symbol.dispose]();
  const calls = [
    () => keys.next(),
    () => cache.get("a"),
    () => cache.getMany(["a"]),
    () => cache.set("a", 1),
    () => cache.incr("a"),
    () => cache.stats(),
    () => cache.resize(8),
    () => cache.snapshot(newPath(t)),
    () => cache.getOrLoad("a", assert.fail),
  ];
  for (const call of calls) {
    await assert.rejects(async () => call(), error("CLOSED"));
  }
});
