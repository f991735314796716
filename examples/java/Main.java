import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Stores a value in a shared cache, counts visits, and prints the given keys. Needs Java 17 or
 * later, and JNA.
 *
 * <pre>java -cp /usr/share/java/jna.jar Main.java FILE [KEY...]</pre>
 */
final class Main {
  public static void main(String[] arguments) {
    if (arguments.length == 0) {
      throw new IllegalArgumentException("usage: java -cp jna.jar Main.java FILE [KEY...]");
    }
    try (var cache = new Cache(arguments[0])) {
      cache.set("java", "\0\377 from java".getBytes(ISO_8859_1), Duration.ofMinutes(10));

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

/** A few calls of slabcache.h. The library is 64-bit, so a size_t is a long. */
interface Engine extends Library {
  String slabcache_message(int status);

  void slabcache_free(Pointer memory);

  int slabcache_open(String path, String options, PointerByReference cache);

  void slabcache_close(Pointer cache);

  int slabcache_get_allocated(
      Pointer cache, byte[] key, long keySize, PointerByReference value, long[] item);

  int slabcache_set(
      Pointer cache, byte[] key, long keySize, byte[] value, long size, int flags, long ttlMs);

  int slabcache_incr_from(
      Pointer cache,
      byte[] key,
      long keySize,
      long delta,
      long initial,
      int flags,
      long ttlMs,
      long[] result);
}

final class Cache implements AutoCloseable {
  private static final int FIRST_ERROR = 7;
  private static final int BYTES_FLAGS = 0;
  private static final int INTEGER_FLAGS = 2;
  private static final Engine ENGINE =
      Native.load("slabcache", Engine.class, Map.of(Library.OPTION_STRING_ENCODING, "UTF-8"));

  private final Pointer handle;

  Cache(String path) {
    var result = new PointerByReference();
    check(ENGINE.slabcache_open(path, null, result));
    handle = result.getValue();
  }

  Optional<byte[]> get(String key) {
    byte[] name = key.getBytes(UTF_8);
    var value = new PointerByReference();
    var item = new long[4]; // slabcache_item, whose first field is the size.
    if (!check(ENGINE.slabcache_get_allocated(handle, name, name.length, value, item))) {
      return Optional.empty();
    }
    try {
      return Optional.of(value.getValue().getByteArray(0, Math.toIntExact(item[0])));
    } finally {
      ENGINE.slabcache_free(value.getValue());
    }
  }

  void set(String key, byte[] value, Duration ttl) {
    byte[] name = key.getBytes(UTF_8);
    // Rounded away from 0, which is "never".
    long ttlMs = ttl.isNegative() ? -1 : ttl.plusNanos(999_999).toMillis();
    check(ENGINE.slabcache_set(handle, name, name.length, value, value.length, BYTES_FLAGS, ttlMs));
  }

  /** Raises a counter by 1. An absent one starts from 0. */
  long increment(String key) {
    byte[] name = key.getBytes(UTF_8);
    var count = new long[1];
    check(ENGINE.slabcache_incr_from(handle, name, name.length, 1, 0, INTEGER_FLAGS, 0, count));
    return count[0];
  }

  @Override
  public void close() {
    ENGINE.slabcache_close(handle);
  }

  /** Whether a call succeeded. An ordinary outcome, such as a miss, is no error. */
  private static boolean check(int status) {
    if (status >= FIRST_ERROR) {
      throw new IllegalStateException(ENGINE.slabcache_message(status));
    }
    return status == 0;
  }
}
