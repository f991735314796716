import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import test from "node:test";
import { Worker } from "node:worker_threads";
import { Cache } from "slabcache";
import { newPath } from "./support.js";

const library = createRequire(import.meta.url).resolve("slabcache");

// A script that opens the cache, and passes it to the function.
function script(path, run) {
  return `const { Cache } = require(${JSON.stringify(library)});
    const ready = () => require("node:worker_threads").parentPort.postMessage(0);
    const path = ${JSON.stringify(path)};
    (${run})(new Cache(path, { memoryMb: 8 }), ready, path);`;
}

function runProcess(path, run) {
  writeFileSync(`${path}.cjs`, script(path, run));
  execFileSync(process.execPath, ["--expose-gc", `${path}.cjs`]);
}

function startWorker(path, run) {
  return new Worker(script(path, run), { eval: true });
}

async function loadAndCount(cache) {
  await cache.getOrLoad("key", async () => {
    cache.incr("loads", 1, { initial: 0 });
    return "value";
  });
  for (let i = 0; i < 5000; i++) cache.incr("count", 1, { initial: 0 });
}

test("worker threads share a cache", async (t) => {
  const path = newPath(t);
  const workers = [1, 2, 3].map(() => startWorker(path, loadAndCount));
  await Promise.all(workers.map((worker) => once(worker, "exit")));
  const cache = new Cache(path);
  assert.equal(cache.origin, "reopened");
  assert.deepEqual(cache.getMany(["loads", "count"]), [1, 15000]);
});

test("the workers of a cluster share a cache", (t) => {
  const path = newPath(t);
  runProcess(
    path,
    `async (cache) => {
      const cluster = require("node:cluster");
      if (cluster.isPrimary) return [1, 2, 3].map(() => cluster.fork());
      await (${loadAndCount})(cache);
      cluster.worker.disconnect();
    }`,
  );
  assert.deepEqual(new Cache(path).getMany(["loads", "count"]), [1, 15000]);
});

test("a terminated worker's lease ends", async (t) => {
  const path = newPath(t);
  const cache = new Cache(path, { memoryMb: 8 });
  const worker = startWorker(path, (cache, ready) =>
    cache.getOrLoad(
      "key",
      () => {
        for (ready(); ; );
      },
      { timeoutMs: Infinity },
    ),
  );
  await once(worker, "message");
  const waiting = cache.getOrLoad("key", () => "mine", { timeoutMs: Infinity });
  await worker.terminate();
  assert.equal(await waiting, "mine");
});

test("a worker may be terminated in the middle of any call", async (t) => {
  const path = newPath(t);
  for (let round = 0; round < 8; round++) {
    const worker = startWorker(path, (cache, ready, path) => {
      cache.snapshot(`${path}.snapshot`);
      for (let i = 0; ; i++) {
        if (i === 20) ready();
        cache.set("key", Buffer.alloc(100_000, i), { tags: ["tag"] });
        cache.getMany(["key", ...cache.keys()]);
        try {
          cache.incr("key");
        } catch {}
      }
    });
    await once(worker, "message");
    await worker.terminate();
  }
  const cache = new Cache(path);
  assert.deepEqual([cache.origin, cache.stats().recoveries], ["reopened", 0]);
  assert.equal(new Set(cache.get("key")).size, 1);
});

test("a cache is closed by process.exit(), after the exit listeners", (t) => {
  const path = newPath(t);
  runProcess(path, (cache) => {
    process.on("exit", () => cache.set("key", "last"));
    process.exit();
  });
  const cache = new Cache(path);
  assert.deepEqual([cache.origin, cache.get("key")], ["reopened", "last"]);
});

test("a cache is not collected during a listing or a snapshot", (t) => {
  const path = newPath(t);
  runProcess(path, async (_cache, _ready, path) => {
    const open = () => {
      const cache = new Cache();
      cache.set("key", 1);
      return cache;
    };
    const keys = open().keys();
    const snapshot = open().snapshot(`${path}.snapshot`);
    gc();
    await snapshot;
    require("node:assert").deepEqual([...keys], ["key"]);
  });
  assert.equal(new Cache(`${path}.snapshot`).get("key"), 1);
});

test("a close during a snapshot is safe", async (t) => {
  const cache = new Cache({ memoryMb: 8 });
  for (let i = 0; i < 20_000; i++) cache.set(`${i}`, "value");
  const path = newPath(t);
  const snapshot = cache.snapshot(path);
  cache.close();
  await snapshot.then(
    () => assert.equal([...new Cache(path).keys()].length, 20_000),
    (error) => assert.equal(error.code, "SLABCACHE_CLOSED"),
  );
});
