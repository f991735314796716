// Races slabcache against lru-cache and Keyv's in-memory store.
// docs/performance.md has the method.

import { Keyv } from "keyv";
import { LRUCache } from "lru-cache";
import { Cache, KeyvStore } from "slabcache";

const ROUNDS = 11;
const TTL_MS = 3_600_000;
const BATCH = 32;

const keyOf = (id) => `user:profile:${1_000_000 + id}`;
// A flat string of its own, as a parser would make.
const flat = (text) => Buffer.from(text).toString();

// Uniform and seeded.
function randomIds(count, keys) {
  let state = 1;
  return Int32Array.from({ length: count }, () => {
    state = (state * 48271) % 0x7fffffff;
    return state % keys;
  });
}

// Each loop is compiled on its own, so that no call site has two contestants.
function compile(body, step = 1) {
  const AsyncFunction = (async () => {}).constructor;
  return new AsyncFunction(
    "{ cache, ids, keyAt, values, ttl, check }",
    `for (let i = 0; i < ids.length; i += ${step}) { ${body} }`,
  );
}

const GET = "check(cache.get(keyAt(i)))";
const KEYV = {
  get: "check(await cache.get(keyAt(i)))",
  set: "await cache.set(keyAt(i), values[ids[i]], ttl)",
};
const contestants = {
  slabcache: {
    open: (memoryMb) => new Cache({ memoryMb }),
    get: GET,
    set: "cache.set(keyAt(i), values[ids[i]], { ttlMs: ttl })",
    getMany: `const keys = [];
      for (let j = 0; j < ${BATCH}; j++) keys.push(keyAt(i + j));
      cache.getMany(keys).forEach(check)`,
  },
  "lru-cache": {
    open: (_, max) => new LRUCache({ max, ttl: TTL_MS }),
    get: GET,
    set: "cache.set(keyAt(i), values[ids[i]])",
  },
  Keyv: { open: () => new Keyv(), ...KEYV },
  "Keyv on slabcache": {
    open: (memoryMb) =>
      new Keyv({ store: new KeyvStore(new Cache({ memoryMb })) }),
    ...KEYV,
  },
};

async function race({ keys, size, kind = "string", reusesKeys = false }) {
  const calls = BATCH * Math.ceil(Math.min(50_000, 2e7 / size) / BATCH);
  const all = Int32Array.from({ length: keys }, (_, id) => id);
  const names = Array.from(all, (id) => flat(keyOf(id)));
  const values = Array.from(all, () => {
    const bytes = Buffer.alloc(size, "v");
    return kind === "string" ? bytes.toString() : bytes;
  });
  const last = kind === "string" ? "v" : "v".charCodeAt(0);
  const check = (value) => {
    if (value.length !== size || value[size - 1] !== last) throw new Error();
  };
  const prepare = (ids) => {
    const given = Array.from(ids, (id) =>
      reusesKeys ? names[id] : flat(names[id]),
    );
    return { ids, keyAt: (i) => given[i], values, ttl: TTL_MS, check };
  };

  const runs = [];
  for (const [name, contestant] of Object.entries(contestants)) {
    const cache = contestant.open(
      64 + (3 * keys * (size + 200)) / 2 ** 20,
      keys,
    );
    await compile(contestant.set)({ cache, ...prepare(all) });
    for (const call of ["get", "getMany", "set"]) {
      if (!contestant[call]) continue;
      const loop = compile(contestant[call], call === "getMany" ? BATCH : 1);
      const warm = compile(contestant.get);
      runs.push({ name, call, cache, warm, loop, times: [] });
    }
  }
  const ids = randomIds(calls * ROUNDS, keys);
  for (let round = 0; round < ROUNDS; round++) {
    for (const { cache, warm, loop, times } of runs) {
      const input = prepare(ids.subarray(round * calls, (round + 1) * calls));
      // The others have pushed its items out of the CPU's cache.
      await warm({ cache, ...input, ids: all, keyAt: (i) => names[i] });
      const start = performance.now();
      await loop({ cache, ...input });
      times.push(((performance.now() - start) * 1e6) / calls);
    }
  }
  const table = {};
  for (const { name, call, times } of runs) {
    table[call] ??= {};
    table[call][name] = Math.round(times.sort((a, b) => a - b)[ROUNDS >> 1]);
  }
  console.log(
    `${keys} ${reusesKeys ? "reused" : "new"} keys, ${kind} values of ${size} B; ns for each key`,
  );
  console.table(table);
}

const races = [
  { keys: 100_000, size: 100 },
  { keys: 100_000, size: 100, reusesKeys: true },
  { keys: 1000, size: 100 },
  { keys: 1000, size: 100, reusesKeys: true },
  { keys: 100_000, size: 100, kind: "Buffer" },
  { keys: 100_000, size: 8 },
  { keys: 10_000, size: 4096 },
  { keys: 200, size: 262_144 },
];
// Arguments choose races by their numbers, from 0.
const chosen = process.argv.slice(2).map((index) => races[index]);
for (const options of chosen.length > 0 ? chosen : races) await race(options);
