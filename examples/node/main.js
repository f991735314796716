// Stores a value in a shared cache, counts visits, and prints the given keys.
//
//   npm install --install-links && node main.js FILE [KEY...]
import { Cache } from "slabcache";

const [path, ...keys] = process.argv.slice(2);
if (!path) throw new Error("usage: node main.js FILE [KEY...]");
const cache = new Cache(path);

const greeting = Buffer.from("\x00\xff from node", "latin1");
cache.set("node", greeting, { ttlMs: 600_000 });

for (let i = 0; i < 10_000; i++) cache.incr("visits", 1, { initial: 0 });

for (const key of keys) {
  const item = cache.getRaw(key);
  console.log(key, item ? `= ${item.value.toString("hex")}` : "is missing");
}
