#include "tools/dump/survey.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/status_macros.h"

namespace slabcache::tools::dump {
namespace {

using inspection::ChunkInfo;
using inspection::ChunkState;
using inspection::PageInfo;

class Surveyor {
 public:
  Surveyor(const Inspector& inspector, Survey::Scope scope)
      : inspector_(inspector),
        settings_(inspector.settings()),
        scope_(scope),
        survey_{settings_, inspector.condition()},
        usages_(settings_.classes.size()) {}

  absl::StatusOr<Survey> Run() && {
    if (scope_.count_keys) census_.emplace(inspector_);
    SLABCACHE_RETURN_IF_ERROR(
        inspector_.ScanPages({.id = scope_.only_class},
                             [this](const PageInfo& page) { AddPage(page); }));
    if (census_) survey_.keys = std::move(*census_).Finish();
    // After a resize, the bookkeeping is no longer whole pages.
    const uint64_t rest =
        settings_.memory_limit -
        std::min(settings_.memory_limit,
                 uint64_t{settings_.usable_pages} * settings_.page_size);
    const uint64_t leftover =
        std::min(rest, settings_.memory_limit % settings_.page_size);
    survey_.total.memory[kUnusedPages] += leftover;
    survey_.total.memory[UseOf(inspection::PageKind::kBookkeeping)] =
        rest - leftover;
    if (const auto counters = inspector_.ReadCounters()) AddCounters(*counters);
    for (ClassId id = 1; id <= settings_.last_class(); ++id) {
      if (scope_.only_class ? id != scope_.only_class
                            : usages_[id] == Usage{}) {
        continue;
      }
      const inspection::SizeClass& size = settings_.classes[id];
      survey_.total += usages_[id];
      survey_.classes.push_back(
          {usages_[id], id, size.chunk_size, size.chunks_per_page});
    }
    return std::move(survey_);
  }

 private:
  void AddPage(const PageInfo& page) {
    PageUsage usage = {page.page, UseOf(page.kind), page.id};
    if (usage.use == kPayload) {
      usage.used_chunks = AddItemPage(page);
      if (census_) census_->AddPage(page);
    } else {
      survey_.total.memory[usage.use] += settings_.page_size;
    }
    if (scope_.list_pages) survey_.pages.push_back(usage);
  }

  // Returns the chunks in use.
  uint32_t AddItemPage(const PageInfo& page) {
    const inspection::SizeClass& size = settings_.classes[page.id];
    Usage usage = {{.pages = 1}};
    for (const ChunkInfo& chunk : page.chunks) {
      AddChunk(chunk, size.chunk_size, usage);
    }
    usage.free_chunks = size.chunks_per_page - usage.used_chunks;
    usage.memory[kFreeChunks] = usage.free_chunks * size.chunk_size;
    usage.memory[kSlack] +=
        settings_.page_size - size.chunks_per_page * size.chunk_size;
    usages_[page.id] += usage;
    return usage.used_chunks;
  }

  void AddChunk(const ChunkInfo& chunk, uint64_t chunk_size, Usage& usage) {
    if (chunk.state == ChunkState::kFree) return;
    ++usage.used_chunks;
    if (chunk.state == ChunkState::kLive) {
      usage.memory[kPayload] += chunk.payload_bytes;
      usage.memory[kHeaders] += chunk.used_bytes - chunk.payload_bytes;
      usage.memory[kSlack] += chunk_size - chunk.used_bytes;
    } else {
      const bool is_record =
          chunk.state == ChunkState::kLease || chunk.state == ChunkState::kTag;
      usage.memory[is_record ? kHeaders : kExpired] += chunk_size;
    }
    if (chunk.starts_item()) AddItem(chunk, usage);
  }

  void AddItem(const ChunkInfo& chunk, Usage& usage) {
    usage.items += 1;
    usage.bytes += chunk.item_bytes;
    survey_.sizes.Add(settings_.chunk_prefix + chunk.item_bytes);
    if (chunk.state == ChunkState::kExpired) {
      usage.expired_items += 1;
    } else {
      survey_.ttls.Add(std::chrono::milliseconds(chunk.ttl_ms));
    }
  }

  void AddCounters(const inspection::Counters& counters) {
    survey_.has_counters = true;
    survey_.misses = counters.misses;
    survey_.eviction_age_ms = counters.eviction_age_ms;
    for (ClassId id = 0; id < usages_.size(); ++id) {
      (id != kNoClass ? usages_[id] : survey_.total) += {counters.classes[id]};
    }
  }

  const Inspector& inspector_;
  const inspection::Settings& settings_;
  const Survey::Scope scope_;
  Survey survey_;
  std::vector<Usage> usages_;  // Indexed by ClassId.
  std::optional<KeyCensus> census_;
};

}  // namespace

Usage& Usage::operator+=(const Usage& other) {
  for (const Figure& figure : kFigures) {
    this->*figure.member += other.*figure.member;
  }
  for (int use = 0; use < kUseCount; ++use) memory[use] += other.memory[use];
  return *this;
}

double Usage::fill() const {
  return Share(used_chunks, used_chunks + free_chunks);
}

double Usage::waste() const {
  return Share(memory[kSlack],
               memory[kPayload] + memory[kHeaders] + memory[kSlack]);
}

Use UseOf(inspection::PageKind kind) {
  constexpr Use kUses[] = {kBookkeeping, kIndex, kUnusedPages, kPayload};
  return kUses[static_cast<int>(kind)];
}

absl::StatusOr<Survey> Survey::Take(const Inspector& inspector, Scope scope) {
  return Surveyor(inspector, scope).Run();
}

}  // namespace slabcache::tools::dump
