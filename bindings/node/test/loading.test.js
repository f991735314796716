import assert from "node:assert/strict";
import { once } from "node:events";
import test from "node:test";
import { setImmediate } from "node:timers/promises";
import { deferred, error, open } from "./support.js";

// Far longer than the test runner allows, so a needless wait fails the test.
const timeoutMs = 3_600_000;
const never = () => new Promise(() => {});

test("one caller loads, while the event loop goes on", async (t) => {
  const { cache } = open(t);
  const load = deferred();
  const loader = t.mock.fn(() => load.promise);
  const calls = Array.from({ length: 2000 }, () =>
    cache.getOrLoad("key", loader, { ttlMs: 50, tags: ["tag"], timeoutMs }),
  );
  await setImmediate();
  load.resolve("value");
  assert.deepEqual(new Set(await Promise.all(calls)), new Set(["value"]));
  assert.equal(loader.mock.callCount(), 1);
  assert.equal(cache.getItem("key").ttlMs, 50);
  cache.invalidate("tag");
  assert.equal(cache.has("key"), false);
});

test("after a failure, all who waited load at once", async (t) => {
  const { cache } = open(t);
  const [first, bothLoading] = [deferred(), deferred()];
  const failing = cache.getOrLoad("key", () => first.promise);
  let loading = 0;
  const loader = () => {
    if (++loading === 2) bothLoading.resolve("value");
    return bothLoading.promise;
  };
  const rest = [1, 2].map(() => cache.getOrLoad("key", loader, { timeoutMs }));
  first.reject(new Error("down"));
  await assert.rejects(failing, /down/);
  assert.deepEqual(await Promise.all(rest), ["value", "value"]);
});

test("after a result of undefined, all who waited load at once", async (t) => {
  const { cache } = open(t);
  const restLoading = deferred();
  let loads = 0;
  const loader = () => {
    if (++loads === 4) restLoading.resolve();
    return loads === 1 ? setImmediate() : restLoading.promise;
  };
  const calls = [1, 2, 3, 4].map(() =>
    cache.getOrLoad("key", loader, { timeoutMs }),
  );
  assert.deepEqual(await Promise.all(calls), Array(4).fill(undefined));
});

test("a reload that gives undefined ends the stale value", async (t) => {
  const { cache, clock } = open(t);
  const load = (loader) =>
    cache.getOrLoad("key", loader, { ttlMs: 1, staleMs: 1000 });
  await load(() => "old");
  clock.advance(2);
  assert.equal(await load(() => undefined), undefined);
  await assert.rejects(
    load(() => assert.fail("down")),
    /down/,
  );
});

test("a loader that throws or gives a wrong type frees the key", async (t) => {
  const { cache } = open(t);
  const load = (loader) => cache.getOrLoad("key", loader, { timeoutMs });
  await assert.rejects(
    load(() => assert.fail("down")),
    /down/,
  );
  await assert.rejects(
    load(() => ({})),
    TypeError,
  );
  assert.equal(await load(() => undefined), undefined);
  assert.equal(await load(() => "value"), "value");
});

test("a stale value is served during a reload, and after one fails", async (t) => {
  const { cache, clock } = open(t);
  const options = { ttlMs: 10, staleMs: 1000 };
  await cache.getOrLoad("key", () => Buffer.from("old"), options);
  clock.advance(11);
  const reload = deferred();
  const reloading = cache.getOrLoad("key", () => reload.promise, options);
  assert.equal(`${await cache.getOrLoad("key", assert.fail, options)}`, "old");
  cache.set("other", Buffer.from("xyz"));
  cache.get("other");
  const warned = once(process, "warning");
  reload.reject(new Error("down"));
  assert.equal(`${await reloading}`, "old");
  assert.match((await warned)[0].message, /down/);

  const deleteAndFail = () => cache.delete("key") || assert.fail("down");
  await assert.rejects(cache.getOrLoad("key", deleteAndFail, options), /down/);
});

test("a result that a write has overtaken is not stored", async (t) => {
  const { cache } = open(t);
  const loader = () => cache.invalidate("tag") ?? "old";
  assert.equal(await cache.getOrLoad("key", loader, { tags: ["tag"] }), "old");
  assert.equal(cache.has("key"), false);
});

test("a result that does not fit is returned, with a warning", async (t) => {
  const { cache } = open(t, { maxValueSize: 2 });
  const warned = once(process, "warning");
  assert.equal(await cache.getOrLoad("key", () => "long"), "long");
  assert.match((await warned)[0].message, /maxValueSize/);
});

test("a full cache that may not evict still loads", async (t) => {
  const { cache } = open(t, { memoryMb: 1, eviction: "none" });
  for (const size of [1000, 100, 30, 8, 0]) {
    assert.throws(() => {
      for (let i = 0; ; i++) cache.set(`${size}:${i}`, Buffer.alloc(size));
    }, error("NO_MEMORY"));
  }
  assert.equal(await cache.getOrLoad("key", () => "value"), "value");
});

test("a loader may ask for its own key", async (t) => {
  const { cache } = open(t);
  const load = (key, loader) => cache.getOrLoad(key, loader, { timeoutMs });
  const outer = async () => {
    await setImmediate();
    return load("b", () => load("a", () => "inner"));
  };
  assert.equal(await load("a", outer), "inner");
});

test("each waiter has its own time limit", async (t) => {
  const { cache } = open(t);
  const load = deferred();
  cache.getOrLoad("key", () => load.promise);
  const patient = cache.getOrLoad("key", assert.fail, { timeoutMs: Infinity });
  assert.equal(await cache.getOrLoad("key", () => 1, { timeoutMs: 0.1 }), 1);
  load.resolve(2);
  assert.equal(await patient, 2);
});

test("a signal stops a waiter or a loader, and the rest go on", async (t) => {
  const { cache } = open(t);
  const controllers = [1, 2, 3].map(() => new AbortController());
  const calls = controllers.map(({ signal }) =>
    cache.getOrLoad("key", never, { signal, timeoutMs }),
  );
  const last = cache.getOrLoad("key", () => "value", { timeoutMs });
  for (const i of [2, 1, 0]) {
    controllers[i].abort();
    await assert.rejects(calls[i], { name: "AbortError" });
  }
  assert.equal(await last, "value");
  const signal = AbortSignal.abort();
  await assert.rejects(cache.getOrLoad("key", never, { signal }), /abort/);
});

test("a close ends the waits, and a load still returns", async (t) => {
  const { cache } = open(t);
  const load = deferred();
  const loading = cache.getOrLoad("key", () => load.promise);
  const waits = [1, 2].map(() => cache.getOrLoad("key", never, { timeoutMs }));
  cache.close();
  await Promise.all(waits.map((wait) => assert.rejects(wait, error("CLOSED"))));
  load.resolve("value");
  assert.equal(await loading, "value");
});

test("the caller may reuse a key's bytes", async (t) => {
  const { cache } = open(t);
  const key = Buffer.from("a");
  await cache.getOrLoad(key, () => key.fill("b") && "value");
  assert.equal(cache.get("a"), "value");
});

test("bad options are refused before the loader runs", async (t) => {
  const { cache } = open(t);
  const loader = t.mock.fn();
  for (const options of [
    { ttlMs: NaN },
    { staleMs: -1 },
    { timeoutMs: 0 },
    { tags: [""] },
    { stale: 5 },
    { signal: {} },
  ]) {
    await assert.rejects(cache.getOrLoad("key", loader, options));
  }
  assert.equal(loader.mock.callCount(), 0);
});

test("the caller may reuse a tag's bytes while it waits", async (t) => {
  const { cache } = open(t);
  const [first, tag] = [deferred(), Buffer.from("a")];
  const failing = cache.getOrLoad("key", () => first.promise);
  const waiting = cache.getOrLoad("key", () => "value", { tags: [tag] });
  tag.fill("b");
  first.reject(new Error("down"));
  await Promise.allSettled([failing, waiting]);
  assert.equal(cache.get("key"), "value");
  cache.invalidate("a");
  assert.equal(cache.has("key"), false);
});
