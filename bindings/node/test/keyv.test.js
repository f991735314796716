import assert from "node:assert/strict";
import test from "node:test";
import { createCache } from "cache-manager";
import { Keyv as Keyv5 } from "keyv";
import { Keyv as Keyv6 } from "keyv6";
import { KeyvStore } from "slabcache";
import { open } from "./support.js";

for (const [name, Keyv] of Object.entries({ Keyv5, Keyv6 })) {
  test(`${name} stores, expires and deletes`, async (t) => {
    const { cache, clock } = open(t);
    const keyv = new Keyv({ store: new KeyvStore(cache) });
    const value = { name: "Ada", photo: Buffer.of(0, 255) };
    assert.equal(await keyv.set("a", value, 60_000), true);
    await keyv.setMany([{ key: "b", value: null }]);
    assert.deepEqual(await keyv.get(["a", "b", "c"]), [value, null, undefined]);
    clock.advance(60_001);
    assert.deepEqual(await keyv.hasMany(["a", "b"]), [false, true]);
    assert.equal(await keyv.delete("b"), true);
    assert.equal(await keyv.delete("b"), false);
  });

  test(`${name} with no namespace leaves the others alone`, async (t) => {
    const { cache } = open(t);
    const plain = new Keyv({ store: new KeyvStore(cache) });
    const [outer, inner] = ["a", "a::b"].map(
      (namespace) => new Keyv({ store: new KeyvStore(cache), namespace }),
    );
    await inner.set("key", 1);
    assert.equal(await plain.get("a::b::key"), undefined);
    assert.equal(await outer.get("b::key"), undefined);
    await Promise.all([plain.clear(), outer.clear()]);
    assert.equal(await inner.get("key"), 1);
    await inner.deleteMany(["absent", "key"]);
    assert.equal(await inner.has("key"), false);
  });

  test(`${name} keeps namespaces apart`, async (t) => {
    const { cache } = open(t);
    const [outer, inner] = ["a", "a:b"].map(
      (namespace) => new Keyv({ store: new KeyvStore(cache), namespace }),
    );
    cache.set("a:own", "kept");
    await outer.set("b:key", 1);
    await inner.set("key", 2);
    const entries = [];
    for await (const entry of outer.iterator()) entries.push(entry);
    assert.deepEqual(entries, [["b:key", 1]]);
    await outer.clear();
    assert.equal(await outer.get("b:key"), undefined);
    assert.deepEqual([await inner.get("key"), cache.get("a:own")], [2, "kept"]);
  });
}

test("cache-manager takes the store", async (t) => {
  const store = new KeyvStore(open(t).cache);
  const manager = createCache({ stores: [new Keyv5({ store })], ttl: 60_000 });
  assert.deepEqual(await manager.wrap("key", () => [1]), [1]);
  assert.deepEqual(await manager.wrap("key", assert.fail), [1]);
  await manager.mset([{ key: "other", value: 2 }]);
  await manager.del("key");
  assert.deepEqual(await manager.mget(["key", "other"]), [undefined, 2]);
});
