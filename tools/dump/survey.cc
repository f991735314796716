#include "tools/dump/survey.h"

#include <algorithm>

#include "engine/layout/tally.h"
#include "engine/operations/read.h"
#include "engine/status_macros.h"
#include "tools/dump/chunk_reader.h"

namespace slabcache::tools::dump {
namespace {

using internal::ClassEvent;
using internal::Kind;

// The bytes of key and value in this one chunk.
uint64_t PayloadOf(const internal::Item& item) {
  if (item.kind() == Kind::kPiece) return item.part().size();
  return item.key().size() + (item.chained() ? internal::Load(item.chain().size)
                                             : item.value().size());
}

class Surveyor {
 public:
  Surveyor(const Subject& subject, Survey::Scope scope)
      : subject_(subject),
        core_(subject.core()),
        geometry_(core_.settings.geometry),
        scope_(scope),
        reader_(subject),
        survey_{core_.settings, subject.condition(), subject.has_runtime()},
        usages_(core_.classes().table_size()) {}

  absl::StatusOr<Survey> Run() && {
    for (PageId page = 0; page < geometry_.page_count; ++page) {
      AddPage(page);
      SLABCACHE_RETURN_IF_ERROR(reader_.damage());
    }
    SLABCACHE_RETURN_IF_ERROR(reader_.Verdict());
    survey_.total.memory[kUnusedPages] +=
        core_.settings.memory_limit - core_.settings.size();
    if (survey_.has_counters) AddCounters();
    for (ClassId id = 1; id <= core_.classes().count(); ++id) {
      if (scope_.only_class ? id != scope_.only_class
                            : usages_[id] == Usage{}) {
        continue;
      }
      const internal::SizeClasses::Class& size = core_.classes()[id];
      survey_.total += usages_[id];
      survey_.classes.push_back(
          {usages_[id], id, size.chunk_size, size.chunks_per_page});
    }
    return std::move(survey_);
  }

 private:
  void AddPage(PageId page) {
    const ClassId id = page < geometry_.first_page ? internal::kNoClass
                                                   : reader_.ClassOf(page);
    if (scope_.only_class.value_or(id) != id) return;
    PageUsage usage = {page, kPayload, id};
    if (id != internal::kNoClass) {
      usage.used_chunks = AddItemPage(page, id);
    } else {
      usage.use = UseOfPage(subject_, page);
      survey_.total.memory[usage.use] += geometry_.page_size;
    }
    if (scope_.list_pages) survey_.pages.push_back(usage);
  }

  // Returns the chunks in use.
  uint32_t AddItemPage(PageId page, ClassId id) {
    const internal::SizeClasses::Class& size = core_.classes()[id];
    Usage usage = {.pages = 1};
    reader_.ForEachInPage(page, id, [&](const ChunkView& view) {
      AddChunk(view, size.chunk_size, usage);
    });
    usage.free_chunks = size.chunks_per_page - usage.used_chunks;
    usage.memory[kFreeChunks] = usage.free_chunks * size.chunk_size;
    usage.memory[kSlack] +=
        geometry_.page_size - size.chunks_per_page * size.chunk_size;
    usages_[id] += usage;
    return usage.used_chunks;
  }

  void AddChunk(const ChunkView& view, uint64_t chunk_size, Usage& usage) {
    const internal::Item& item = view.item;
    if (view.state == ChunkState::kFree) return;
    ++usage.used_chunks;
    if (view.state == ChunkState::kLive) {
      // A chain's sizes lie outside its header, and may have changed since.
      const uint64_t filled =
          std::min(core_.items.prefix() + item.extent(), chunk_size);
      const uint64_t payload = std::min(PayloadOf(item), filled);
      usage.memory[kPayload] += payload;
      usage.memory[kHeaders] += filled - payload;
      usage.memory[kSlack] += chunk_size - filled;
    } else {
      usage.memory[view.state == ChunkState::kLease ? kHeaders : kExpired] +=
          chunk_size;
    }
    if (item.has_key() && (view.state == ChunkState::kLive ||
                           view.state == ChunkState::kExpired)) {
      AddItem(view, usage);
    }
  }

  void AddItem(const ChunkView& view, Usage& usage) {
    const uint64_t bytes =
        std::min(view.item.footprint(), core_.settings.memory_limit);
    usage.items += 1;
    usage.bytes += bytes;
    survey_.sizes.Add(core_.items.prefix() + bytes);
    if (view.state == ChunkState::kExpired) {
      usage.expired_items += 1;
    } else {
      survey_.ttls.Add(std::chrono::milliseconds(
          Describe(view.item, 0, 0, subject_.now()).ttl_ms));
    }
  }

  void AddCounters() {
    const internal::Tally tally = AddUp(core_);
    survey_.misses = tally.get_misses;
    for (ClassId id = 0; id < usages_.size(); ++id) {
      const internal::ClassTally& counts = tally.classes[id];
      // A race can count an event under a class that holds no items.
      (core_.classes().HoldsItems(id) ? usages_[id] : survey_.total) +=
          {.hits = counts.get_hits,
           .stores = counts.events[ClassEvent::kStore],
           .evictions = counts.events[ClassEvent::kEviction],
           .reclaimed = counts.events[ClassEvent::kReclaim],
           .refusals = counts.events[ClassEvent::kOutOfMemory]};
    }
  }

  const Subject& subject_;
  const Core& core_;
  const internal::Geometry& geometry_;
  const Survey::Scope scope_;
  ChunkReader reader_;
  Survey survey_;
  std::vector<Usage> usages_;  // Indexed by ClassId.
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

Use UseOfPage(const Subject& subject, PageId page) {
  const Core& core = subject.core();
  if (page < core.settings.geometry.first_page) return kBookkeeping;
  if (!subject.has_runtime()) return kUnusedPages;
  const ClassId id = core.slabs.ClassOfPage(page);
  return id == core.classes().line_class() || id == core.classes().page_class()
             ? kIndex
             : kUnusedPages;
}

absl::StatusOr<Survey> Survey::Take(const Subject& subject, Scope scope) {
  return Surveyor(subject, scope).Run();
}

}  // namespace slabcache::tools::dump
