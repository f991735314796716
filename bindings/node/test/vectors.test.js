import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { error, open } from "./support.js";

const vectors = JSON.parse(
  readFileSync(new URL("../../vectors.json", import.meta.url)),
);
const bytes = (hex) => Buffer.from(hex, "hex");
const integer = (text) =>
  Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
const parsers = { bytes, integer, text: String, json: JSON.parse };

function each(section, check) {
  for (const vector of vectors[section]) {
    test(`${section}: ${JSON.stringify(vector)}`, (t) =>
      check(open(t, { serializer: "json" }).cache, vector));
  }
}

async function checkBothWays(cache, value, stored, flags) {
  cache.set("set", value);
  cache.add("add", value);
  cache.setMany([["setMany", value]]);
  await cache.getOrLoad("load", () => value);
  for (const key of ["set", "add", "setMany", "load"]) {
    const item = cache.getRaw(key);
    assert.deepEqual([item.value.toString("hex"), item.flags], [stored, flags]);
  }
  cache.setRaw("key", bytes(stored), flags);
  assert.deepEqual(cache.get("key"), value);
  assert.deepEqual(cache.getItem("key").value, value);
  assert.deepEqual(cache.getAndTouch("key", 0), value);
  assert.deepEqual(cache.getMany(["no", "key"]), [undefined, value]);
  assert.deepEqual(await cache.getOrLoad("key", assert.fail), value);
}

each("values", async (cache, { type, value, stored, flags }) => {
  const parsed = parsers[type](value);
  await checkBothWays(cache, parsed, stored, flags);
  if (type === "text") {
    cache.clear();
    await checkBothWays(cache, parsed.repeat(300), stored.repeat(300), flags);
  }
});

each("surrogates", async (cache, { utf16, stored }) => {
  const text = String.fromCharCode(...utf16);
  cache.set(bytes(stored), 1);
  assert.deepEqual([...cache.keys()], [text]);
  assert.equal(cache.get(text), 1);
  assert.equal(cache.get(text.toWellFormed()), undefined);
  for (const count of [1, 300]) {
    cache.clear();
    const [long, hex] = [`${text} `.repeat(count), `${stored}20`.repeat(count)];
    await checkBothWays(cache, long, hex, 16);
  }
});

each("foreign", (cache, { stored, flags }) => {
  cache.setRaw("key", bytes(stored), flags);
  assert.deepEqual(cache.get("key"), bytes(stored));
  assert.equal(cache.getItem("key").flags, flags);
});

each("malformed", (cache, { stored, flags }) => {
  cache.setRaw("key", bytes(stored), flags);
  assert.throws(() => cache.get("key"), error("WRONG_TYPE", /'key'/));
  assert.throws(() => cache.getMany(["key"]), error("WRONG_TYPE", /'key'/));
});

each("keys", (cache, { text, stored }) => {
  cache.set(bytes(stored), 1);
  assert.deepEqual([...cache.keys()], [text ?? bytes(stored)]);
  assert.equal(cache.get(text ?? bytes(stored)), 1);
});

each("ttls", async (cache, { microseconds, milliseconds }) => {
  const ttlMs = microseconds / 1000;
  cache.set("set", 1, { ttlMs });
  cache.add("add", 1, { ttlMs });
  cache.setMany([["setMany", 1]], { ttlMs });
  cache.incr("incr", 1, { initial: 0, ttlMs });
  await cache.getOrLoad("load", () => 1, { ttlMs });
  cache.set("touch", 1);
  cache.touch("touch", ttlMs);
  for (const key of ["set", "add", "setMany", "incr", "load", "touch"]) {
    assert.equal(cache.getItem(key)?.ttlMs ?? null, milliseconds, key);
  }
});

each("counters", (cache, { initial, step, delta, result }) => {
  const count = cache[step]("key", integer(delta), {
    initial: integer(initial),
  });
  assert.equal(count, integer(result));
  assert.equal(cache.get("key"), count);
});

each("appends", (cache, { flags, type, allowed }) => {
  const more = { bytes: bytes("32"), text: "2", integer: 2 }[type];
  cache.setRaw("key", bytes("31"), flags);
  if (allowed) cache.append("key", more);
  else assert.throws(() => cache.append("key", more));
  assert.equal(`${cache.getRange("key", 0)}`, allowed ? "12" : "1");
});
