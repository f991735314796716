#include "tests/dump/fixture.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "doctest/doctest.h"
#include "engine/recovery/scan.h"
#include "nlohmann/json.hpp"
#include "tests/support/mapped_cache.h"

namespace slabcache::testing {

Document::Document(std::string_view json) {
  const nlohmann::json leaves = nlohmann::json::parse(json).flatten();
  for (const auto& [pointer, leaf] : leaves.items()) {
    leaves_[pointer] = leaf.is_string() ? leaf.get<std::string>() : leaf.dump();
  }
}

uint64_t Document::Sum(std::string_view start, std::string_view end) const {
  uint64_t sum = 0;
  for (const auto& [pointer, leaf] : leaves_) {
    if (pointer.starts_with(start) && pointer.ends_with(end))
      sum += std::stoull(leaf);
  }
  return sum;
}

std::unique_ptr<internal::Image> Specimen::Map() const {
  return MapCache(path_);
}

Outcome Specimen::Run(Arguments arguments) const {
  arguments.insert(arguments.begin(), {"dump", path_});
  return RunSlabcache(std::move(arguments));
}

std::string Specimen::Dump(Arguments arguments) const {
  const Outcome outcome = Run(std::move(arguments));
  REQUIRE(outcome.errors == "");
  REQUIRE(outcome.exit_code == 0);
  return outcome.output;
}

Document Specimen::Json(Arguments arguments) const {
  arguments.push_back("--json");
  return Document(Dump(std::move(arguments)));
}

internal::Chunk ChunkOf(const internal::Core& core, std::string_view key) {
  internal::Chunk found = internal::kNoChunk;
  ScanChunks(core,
             [&](internal::Chunk chunk, const internal::Item& item, auto) {
               if (item.has_key() && item.key() == key) found = chunk;
             });
  REQUIRE(found != internal::kNoChunk);
  return found;
}

void RecoverAsInconsistent(const Specimen& file, Cache& cache,
                           std::string_view source) {
  const auto image = file.Map();
  internal::Core& core = image->core;
  internal::Recovery& pending =
      internal::RuntimeLayout::Locate(core.At(core.regions.runtime),
                                      core.settings, core.classes())
          .recovery_log->pending;
  pending = {.reason = RecoveryReason::kInconsistent, .line = 7};
  source.copy(pending.file.data(), pending.file.size());
  core.index.SetBroken(true);
  REQUIRE(cache.Set("key", "value"));
}

std::vector<std::string> Lines(std::string_view text) {
  std::vector<std::string> lines = absl::StrSplit(text, '\n');
  lines.pop_back();
  return lines;
}

void CheckAgrees(const Document& summary, const Cache& cache) {
  std::map<std::string, uint64_t> library;
  for (const char* group : {"", "slabs", "items"}) {
    const std::vector<Statistic> statistics = cache.Stats(group).value();
    for (const auto& [name, value] : statistics)
      library[name] = std::stoull(value);
  }
  auto check = [&](const std::string& pointer, const std::string& name) {
    CAPTURE(pointer);
    CHECK(summary[pointer] == library[name]);
  };
  check("/items", "curr_items");
  check("/bytes", "bytes");
  CHECK(summary.Sum("/prefixes/", "/items") == library["curr_items"]);
  CHECK(summary.Sum("/prefixes/", "/bytes") == library["bytes"]);
  check("/hits", "get_hits");
  check("/misses", "get_misses");
  check("/stores", "total_items");
  check("/evictions", "evictions");
  check("/reclaimed", "reclaimed");
  check("/refusals", "store_no_memory");
  check("/memory/index", "hash_bytes");
  CHECK(summary.Sum("/memory/") == library["limit_maxbytes"]);
  const uint64_t page_size = summary["/settings/page_size"];
  CHECK(summary["/pages"] * page_size == library["total_malloced"]);
  CHECK(summary["/memory/unused_pages"] / page_size ==
        library["slab_global_page_pool"]);

  for (int i = 0; summary.Has(absl::StrCat("/classes/", i, "/class")); ++i) {
    const std::string row = absl::StrCat("/classes/", i, "/");
    const std::string id = summary.Text(row + "class") + ":";
    check(row + "pages", id + "total_pages");
    check(row + "used_chunks", id + "used_chunks");
    check(row + "free_chunks", id + "free_chunks");
    check(row + "items", "items:" + id + "number");
    check(row + "bytes", "items:" + id + "mem_requested");
    CHECK(summary.Sum(row + "memory/") == summary[row + "pages"] * page_size);
    // The library leaves out a class that is empty.
    if (summary[row + "items"] == 0) continue;
    check(row + "chunk_size", id + "chunk_size");
    check(row + "hits", id + "get_hits");
    check(row + "evictions", "items:" + id + "evicted");
  }
}

}  // namespace slabcache::testing
