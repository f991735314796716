import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cache, ManualClock } from "slabcache";

export function open(t, options) {
  const clock = new ManualClock();
  const cache = new Cache({ memoryMb: 16, clock, ...options });
  t.after(() => cache.close());
  return { cache, clock };
}

export function newPath(t) {
  const folder = mkdtempSync(join(tmpdir(), "slabcache-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return join(folder, "cache");
}

export function deferred() {
  const result = {};
  result.promise = new Promise((resolve, reject) => {
    Object.assign(result, { resolve, reject });
  });
  return result;
}

export function error(code, message = /./) {
  return { name: "SlabcacheError", code: `SLABCACHE_${code}`, message };
}
