import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/**
 * Stores a value in a shared cache, counts visits, and prints the given keys. Needs Java 22.
 *
 * <pre>java --enable-native-access=ALL-UNNAMED Main.java FILE [KEY...]</pre>
 */
final class Main {
  public static void main(String[] arguments) throws Throwable {
    if (arguments.length == 0) {
      throw new IllegalArgumentException("usage: java Main.java FILE [KEY...]");
    }
    try (var cache = new Cache(arguments[0])) {
      cache.set("java", "\0\377 from java".getBytes(ISO_8859_1), Duration.ofMinutes(10));

      cache.add("visits", "0".getBytes(UTF_8));
      for (int i = 0; i < 10_000; i++) {
        cache.increment("visits");
      }

      for (String key : List.of(arguments).subList(1, arguments.length)) {
        Optional<String> hex = cache.get(key).map(HexFormat.of()::formatHex);
        System.out.println(key + hex.map(" = "::concat).orElse(" is missing"));
      }
    }
  }
}

@SuppressWarnings("restricted")
final class Cache implements AutoCloseable {
  private static final int FIRST_ERROR = 7;
  private static final int ITEM_BYTES = 32; // slabcache_item, whose first field is the size.
  private static final SymbolLookup LIBRARY =
      SymbolLookup.libraryLookup("libslabcache.so.0", Arena.global());
  private static final FunctionDescriptor KEYED =
      FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_LONG);

  private static final MethodHandle MESSAGE =
      link("message", FunctionDescriptor.of(ADDRESS, JAVA_INT));
  private static final MethodHandle FREE = link("free", FunctionDescriptor.ofVoid(ADDRESS));
  private static final MethodHandle OPEN =
      link("open", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS));
  private static final MethodHandle CLOSE = link("close", FunctionDescriptor.ofVoid(ADDRESS));
  private static final MethodHandle GET = keyed("get_allocated", ADDRESS, ADDRESS);
  private static final MethodHandle SET = keyed("set", ADDRESS, JAVA_LONG, JAVA_INT, JAVA_LONG);
  private static final MethodHandle ADD = keyed("add", ADDRESS, JAVA_LONG, JAVA_INT, JAVA_LONG);
  private static final MethodHandle INCR = keyed("incr", JAVA_LONG, ADDRESS);

  private final MemorySegment handle;

  Cache(String path) throws Throwable {
    try (var arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(ADDRESS);
      check((int) OPEN.invokeExact(arena.allocateFrom(path), MemorySegment.NULL, result));
      handle = result.get(ADDRESS, 0);
    }
  }

  Optional<byte[]> get(String key) throws Throwable {
    try (var arena = Arena.ofConfined()) {
      MemorySegment name = copy(arena, key);
      MemorySegment result = arena.allocate(ADDRESS);
      MemorySegment item = arena.allocate(ITEM_BYTES, Long.BYTES);
      if (!check((int) GET.invokeExact(handle, name, name.byteSize(), result, item))) {
        return Optional.empty();
      }
      MemorySegment value = result.get(ADDRESS, 0).reinterpret(item.get(JAVA_LONG, 0));
      try {
        return Optional.of(value.toArray(JAVA_BYTE));
      } finally {
        FREE.invokeExact(value);
      }
    }
  }

  void set(String key, byte[] value, Duration ttl) throws Throwable {
    // Rounded away from 0, which is "never".
    store(SET, key, value, ttl.plusNanos(ttl.isNegative() ? -999_999 : 999_999).toMillis());
  }

  boolean add(String key, byte[] value) throws Throwable {
    return store(ADD, key, value, 0);
  }

  boolean increment(String key) throws Throwable {
    try (var arena = Arena.ofConfined()) {
      MemorySegment name = copy(arena, key);
      return check((int) INCR.invokeExact(handle, name, name.byteSize(), 1L, MemorySegment.NULL));
    }
  }

  @Override
  public void close() {
    try {
      CLOSE.invokeExact(handle);
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    }
  }

  private boolean store(MethodHandle function, String key, byte[] value, long ttlMillis)
      throws Throwable {
    try (var arena = Arena.ofConfined()) {
      MemorySegment name = copy(arena, key);
      MemorySegment data = arena.allocateFrom(JAVA_BYTE, value);
      long size = data.byteSize();
      return check(
          (int) function.invokeExact(handle, name, name.byteSize(), data, size, 0, ttlMillis));
    }
  }

  /** Whether a call succeeded. An ordinary outcome, such as a miss, is no error. */
  private static boolean check(int status) throws Throwable {
    if (status < FIRST_ERROR) {
      return status == 0;
    }
    var message = (MemorySegment) MESSAGE.invokeExact(status);
    throw new IllegalStateException(message.reinterpret(Long.MAX_VALUE).getString(0));
  }

  private static MemorySegment copy(Arena arena, String key) {
    return arena.allocateFrom(JAVA_BYTE, key.getBytes(UTF_8));
  }

  /** Links a function whose first parameters are the cache, a key and its size. */
  private static MethodHandle keyed(String name, MemoryLayout... rest) {
    return link(name, KEYED.appendArgumentLayouts(rest));
  }

  private static MethodHandle link(String name, FunctionDescriptor type) {
    MemorySegment address = LIBRARY.find("slabcache_" + name).orElseThrow();
    return Linker.nativeLinker().downcallHandle(address, type);
  }
}
