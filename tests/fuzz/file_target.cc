// Damages a small cache file, and then uses it in every way.
//
// An input is a byte that picks the file and the view to dump, and then edits
// of five bytes each: what to do, three bytes for where, and an operand.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "slabcache/cache.h"
#include "tests/fuzz/target.h"
#include "tests/sharing/handmade_file.h"
#include "tests/support/scratch.h"
#include "tools/dump/views.h"

namespace slabcache::testing {
namespace {

constexpr int kKeys = 48;
constexpr size_t kWord = 8;
constexpr size_t kEditSize = 5;
constexpr Eviction kPolicies[] = {Eviction::kSegmented, Eviction::kLru,
                                  Eviction::kNone};
constexpr const char* kStates[] = {"snapshot", "closed", "crashed"};

struct Original {
  std::string bytes;
  // Most of a file is zeros or values, where damage teaches little. These are
  // the offsets of the other words, and of their neighbours.
  std::vector<size_t> structure;
};

std::string Key(int index) { return absl::StrCat("key", index); }

// Counters, values of many classes, and one that spans pages.
std::string Value(int index) {
  if (index % 4 == 0) return absl::StrCat(index);
  return std::string(index == 1 ? 20'000 : index * index / 2, 'v');
}

Cache Filled(const std::string& path, Eviction eviction) {
  Cache cache =
      Cache::OpenFile(path, {.memory_limit = kMiB, .eviction = eviction})
          .value();
  for (int i = 0; i < kKeys; ++i) {
    const Attributes attributes = {std::chrono::hours(i % 3), i % 2 * 7U};
    Expect(cache.Set(Key(i), Value(i), attributes).ok(), "the original fills");
    if (i % 7 == 6) cache.Delete(Key(i - 3));
  }
  Expect(cache.Set(Key(2), Value(2), {.tags = {"tag"}}).ok() &&
             cache.Set(std::string(300, 'k'), "long key").ok(),
         "it has extended items");
  Expect(cache.BeginLoad("leased", std::chrono::hours(1)).ok(),
         "it has a lease");
  cache.FlushAll(std::chrono::hours(9));
  return cache;
}

Original Study(std::string bytes) {
  const std::string zeros(kWord, '\0');
  const std::string filler(kWord, 'v');
  Original original = {std::move(bytes)};
  size_t next = 0;
  for (size_t at = 0; at + 2 * kWord <= original.bytes.size(); at += kWord) {
    const std::string_view word(&original.bytes[at], kWord);
    if (word == zeros || word == filler) continue;
    for (next = std::max(next, at); next <= at + kWord; next += kWord) {
      original.structure.push_back(next);
    }
  }
  return original;
}

void WriteOriginals(const std::string& prefix, Eviction eviction) {
  const Status saved =
      Filled(prefix + "closed", eviction).Snapshot(prefix + "snapshot");
  Expect(saved.ok(), saved.message());
  const pid_t child = fork();
  if (child == 0) {
    const Cache left_open = Filled(prefix + "crashed", eviction);
    _exit(0);
  }
  int status = -1;
  Expect(waitpid(child, &status, 0) == child && status == 0, "the child ran");
}

// Each new cache draws its own hash seed, so a finding repeats only on the same
// originals. FUZZ_ORIGINALS names a folder that keeps them.
std::vector<Original> ReadOriginals(const ScratchFolder& scratch) {
  const char* kept = std::getenv("FUZZ_ORIGINALS");
  const std::string folder = kept != nullptr ? kept : scratch.Path("");
  std::vector<Original> originals;
  for (const Eviction eviction : kPolicies) {
    const std::string prefix =
        absl::StrCat(folder, "/", EvictionName(eviction), "-");
    if (!std::filesystem::exists(prefix + "crashed")) {
      WriteOriginals(prefix, eviction);
    }
    for (const char* state : kStates) {
      originals.push_back(Study(ReadFile(prefix + state)));
    }
  }
  return originals;
}

// In the same order, but of format 1, which is migrated as it is opened.
std::vector<Original> MakeFormat1Originals(const ScratchFolder&) {
  std::vector<Original> originals;
  for (const Eviction eviction : kPolicies) {
    // With one page before the items, the new runtime state has to go
    // elsewhere.
    handmade::File cramped(eviction, {.version = 1, .first_page = 1});
    handmade::File usual(eviction, {.version = 1});
    originals.push_back(Study(cramped.Closed(kForever)));
    originals.push_back(Study(usual.Closed(kForever)));
    usual.AddUnfinishedChanges();
    originals.push_back(Study(usual.Crashed()));
  }
  return originals;
}

std::string Damaged(const Original& original, std::string_view edits) {
  std::string bytes = original.bytes;
  size_t size = bytes.size();
  for (; edits.size() >= kEditSize; edits.remove_prefix(kEditSize)) {
    auto byte = [edits](size_t i) -> size_t {
      return static_cast<uint8_t>(edits[i]);
    };
    const size_t where = byte(1) | byte(2) << 8 | byte(3) << 16;
    auto word_at = [&](size_t index) {
      return original.structure[index % original.structure.size()];
    };
    const size_t word = word_at(where / kWord);
    const size_t offset = word + where % kWord;
    const char operand = edits[4];
    switch (byte(0) % 16) {
      case 0:
        bytes[where % bytes.size()] = operand;
        break;
      case 1:
        size = byte(4) == 0 ? where % bytes.size() : size;
        break;
      case 2:
      case 3:
        bytes.replace(word, kWord, kWord, operand);
        break;
      case 4:
      case 5:  // A neighbour's word is plausible, and can close a loop.
        bytes.replace(word, kWord, original.bytes,
                      word_at(where / kWord + byte(4)), kWord);
        break;
      default:
        bytes[offset] = static_cast<char>(bytes[offset] ^ operand);
    }
  }
  bytes.resize(size);
  return bytes;
}

// One view an input keeps the search quick.
void Dump(const std::string& path, size_t view) {
  const tools::dump::DumpRequest views[] = {
      {},
      {.histograms = true},
      {.prefixes = true},
      {.class_id = 1},
      {.page = static_cast<uint32_t>(view)},
      {.key = Key(1), .values = true},
      {.keys = true, .values = true},
      {.check = true},
      {.html = true},
      {.prometheus = true},
      {.json = true}};
  tools::dump::DumpRequest request = views[view % std::size(views)];
  request.path = path;
  tools::Output output = Nowhere();
  tools::dump::RunDump(request, output).IgnoreError();
}

// Any call may fail, and nothing guards a value's bytes, but each must return.
void Use(Cache& cache) {
  for (int i = 0; i < kKeys; ++i) static_cast<void>(cache.Get(Key(i)));
  cache.ForEachKey(
      "", [&](const KeyInfo& info) { static_cast<void>(cache.Get(info.key)); });
  for (const char* group : {"", "items", "slabs", "sizes", "settings"}) {
    static_cast<void>(cache.Stats(group));
  }
  const bool was_sound = cache.Check().ok();
  for (int i = 0; i < kKeys; i += 4) {
    static_cast<void>(cache.Increment(Key(i)));
    cache.Append(Key(i + 1), "more");
    cache.Touch(Key(i + 2), kForever);
    cache.Delete(Key(i + 3));
  }
  // Enough to evict, and to move pages between classes.
  for (int i = 0; i < 150; ++i) {
    cache.Set(Key(kKeys + i), std::string(i % 2 == 0 ? 15'000 : i, 'w'));
  }
  const Status sound = cache.Check();
  Expect(sound || !was_sound, sound.message());
}

template <auto kMakeOriginals>
bool RunFile(std::string_view input) {
  static const ScratchFolder folder;
  static const std::vector<Original> originals = kMakeOriginals(folder);
  if (input.empty()) return false;
  const Original& original =
      originals[static_cast<uint8_t>(input[0]) % originals.size()];
  const std::string path =
      folder.Write("cache", Damaged(original, input.substr(1)));
  Dump(path, static_cast<uint8_t>(input[0]) / originals.size());
  Result<Cache> cache = Cache::OpenFile(path);
  if (cache) Use(*cache);
  return cache.ok();
}

template <auto kMakeOriginals>
FuzzTarget TargetFor() {
  FuzzTarget target = {RunFile<kMakeOriginals>};
  // Each original, with a view of its own and an edit that changes nothing.
  constexpr size_t kCount = std::size(kPolicies) * std::size(kStates);
  for (size_t i = 0; i <= kCount; ++i) {
    const auto original = static_cast<char>(i * kCount + i % kCount);
    target.seeds.push_back({original, 6, 0, original, 0, 0});
  }
  return target;
}

}  // namespace

FuzzTarget FileTarget() { return TargetFor<ReadOriginals>(); }
FuzzTarget Format1Target() { return TargetFor<MakeFormat1Originals>(); }

}  // namespace slabcache::testing
