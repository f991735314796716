// Compiled and not run: what the types must allow, and what they must refuse.
import v8 from "node:v8";
import { Keyv } from "keyv";
import { Cache, KeyvStore, SlabcacheError } from "slabcache";

const cache = new Cache("path", { memoryMb: 8, serializer: v8 });
cache.incr("key", 1, { initial: 0 }) satisfies number | bigint;
new Keyv({ store: new KeyvStore(cache) });

const names = new Cache<string>({ memoryMb: 8 });
names.get("key") satisfies string | undefined;
names.getOrLoad("key", async () => "Ada") satisfies Promise<string>;

export const isClosed = (error: unknown) =>
  error instanceof SlabcacheError && error.code === "SLABCACHE_CLOSED";

// @ts-expect-error
cache.set("key", {});
// @ts-expect-error
cache.set("key", "value", { ttl: 5 });
// @ts-expect-error
cache.set("key", "value", { tags: "tag" });
// @ts-expect-error
cache.cas("key", "value", 1);
// @ts-expect-error
cache.incr("key") satisfies number | bigint;
// @ts-expect-error
names.getOrLoad("key", () => undefined) satisfies Promise<string>;
