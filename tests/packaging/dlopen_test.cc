// The shared library as a plug-in: loaded late, and unloaded while its host
// goes on running.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <string_view>
#include <thread>

#include "doctest/doctest.h"
#include "slabcache/slabcache.h"

namespace {

#define FIND(library, name) \
  reinterpret_cast<decltype(&name)>(dlsym(library, #name))

void* Load() {
  void* library = dlopen("./libslabcache.so", RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) FAIL(doctest::String(dlerror()));
  return library;
}

// Touches all the state that outlives a call: the heap and the last message.
void Use(void* library) {
  slabcache_t* cache = nullptr;
  const auto open = FIND(library, slabcache_open);
  CHECK(open(nullptr, "-m none", &cache) == SLABCACHE_INVALID_ARGUMENT);
  REQUIRE(open(nullptr, "-m 1", &cache) == SLABCACHE_OK);
  CHECK(FIND(library, slabcache_set)(cache, "key", 3, "value", 5, 0, 0) ==
        SLABCACHE_OK);
  void* value = nullptr;
  REQUIRE(FIND(library, slabcache_get_allocated)(cache, "key", 3, &value,
                                                 nullptr) == SLABCACHE_OK);
  CHECK(std::string_view(static_cast<char*>(value)).compare("value") == 0);
  FIND(library, slabcache_free)(value);
  FIND(library, slabcache_close)(cache);
}

TEST_CASE("the library can be loaded and closed again and again") {
  for (int round = 0; round < 3; ++round) {
    void* library = Load();
    Use(library);
    CHECK(dlclose(library) == 0);
  }
}

TEST_CASE("a thread that used the library may end after dlclose") {
  void* library = Load();
  std::latch used(1), closed(1);
  std::jthread thread([&] {
    Use(library);
    used.count_down();
    closed.wait();
  });
  used.wait();
  CHECK(dlclose(library) == 0);
  closed.count_down();
}

TEST_CASE("the host may fork after dlclose") {
  void* library = Load();
  Use(library);
  dlclose(library);
  const pid_t child = fork();
  if (child == 0) _exit(0);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

TEST_CASE("the library has no allocator to put in place of the host's") {
  void* library = Load();
  for (const char* name : {"malloc", "free", "realloc", "_Znwm", "_ZdlPv"}) {
    CHECK(dlsym(library, name) == dlsym(RTLD_DEFAULT, name));
  }
  dlclose(library);
}

}  // namespace
