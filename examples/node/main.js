// Stores a value in a shared cache, counts visits, and prints the given keys.
//
//   npm install && node main.js FILE [KEY...]
import koffi from "koffi";

const [OK, BUFFER_TOO_SMALL, FIRST_ERROR] = [0, 4, 7];

koffi.struct("slabcache_item", {
	size: "uint64_t",
	cas: "uint64_t",
	ttl_ms: "int64_t",
	flags: "uint32_t",
});
const library = koffi.load("libslabcache.so.0");
const message = library.func("const char* slabcache_message(int)");
const open = library.func(
	"int slabcache_open(const char*, const char*, _Out_ void**)",
);
const close = library.func("void slabcache_close(void*)");
const keyed = (name, rest) =>
	library.func(`int slabcache_${name}(void*, const void*, size_t, ${rest})`);
const get = keyed("get", "void*, size_t, _Out_ slabcache_item*");
const set = keyed("set", "const void*, size_t, uint32_t, int64_t");
const add = keyed("add", "const void*, size_t, uint32_t, int64_t");
const incr = keyed("incr", "uint64_t, void*");

// Passes on ordinary outcomes, such as a miss, and throws on an error.
function check(status) {
	if (status >= FIRST_ERROR) throw new Error(message(status));
	return status;
}

class Cache {
	#handle;

	constructor(path) {
		const result = [null];
		check(open(path, null, result));
		this.#handle = result[0];
	}

	get(key) {
		const item = { size: 1024 };
		let buffer, status;
		do {
			buffer = Buffer.allocUnsafe(Number(item.size));
			status = this.#call(get, key, buffer, buffer.length, item);
		} while (status === BUFFER_TOO_SMALL);
		return status === OK ? buffer.subarray(0, Number(item.size)) : undefined;
	}

	set(key, value, ttlMs = 0) {
		this.#call(set, key, value, value.length, 0, ttlMs);
	}

	add(key, value) {
		return this.#call(add, key, value, value.length, 0, 0) === OK;
	}

	increment(key) {
		return this.#call(incr, key, 1, null) === OK;
	}

	close() {
		close(this.#handle);
		this.#handle = null;
	}

	#call(operation, key, ...rest) {
		const bytes = Buffer.from(key);
		return check(operation(this.#handle, bytes, bytes.length, ...rest));
	}
}

const [path, ...keys] = process.argv.slice(2);
if (!path) throw new Error("usage: node main.js FILE [KEY...]");
const cache = new Cache(path);
try {
	cache.set("node", Buffer.from("\x00\xff from node", "latin1"), 600_000);

	cache.add("visits", Buffer.from("0"));
	for (let i = 0; i < 10_000; i++) cache.increment("visits");

	for (const key of keys) {
		const value = cache.get(key);
		console.log(key, value ? `= ${value.toString("hex")}` : "is missing");
	}
} finally {
	cache.close();
}
