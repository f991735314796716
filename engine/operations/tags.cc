#include "engine/operations/tags.h"

#include <algorithm>

#include "engine/layout/item_state.h"
#include "engine/operations/put.h"
#include "engine/operations/read.h"
#include "engine/operations/transaction.h"
#include "xxhash.h"

namespace slabcache::internal {
namespace {

// The seed is secret, so no name can be made to collide with another or with a
// key.
TagDigest DigestOf(const Core& core, std::string_view name) {
  const XXH128_hash_t hash =
      XXH3_128bits_withSeed(name.data(), name.size(), core.settings.hash_seed);
  return {hash.low64, hash.high64};
}

// `key` is the item that is about to get the tag.
slabcache_status FindOrCreateRecord(Core& core, std::string_view key,
                                    TagReference& tag) {
  if (const TagRecord record = FindTag(core, tag.digest);
      record.chunk != kNoChunk) {
    RecordUse(core, core.policy.PrepareHit(record.chunk,
                                           core.slabs.ClassOf(record.chunk)));
    tag.token = record.token;
    return SLABCACHE_OK;
  }
  // Mark the item as used, so that making room for the record does not evict
  // it.
  auto use = [](Entry& entry, Shortage&) -> Attempt {
    if (entry.found()) entry.MarkUsed();
    return SLABCACHE_OK;
  };
  if (core.policy.evicts()) Mutate(core, key, core.clock.Now(), use);
  auto create = [&](Entry& entry, Shortage& shortage) -> Attempt {
    tag.token = FindTag(core, tag.digest, &entry.home()).token;
    if (tag.token != 0) return SLABCACHE_OK;
    tag.token = entry.session().NextCas();
    return entry.Put(
        {BytesOf(tag.digest), BytesOf(tag.token), 0, kNever, Kind::kTag},
        shortage);
  };
  return Mutate(core, BytesOf(tag.digest), core.clock.Now(), create);
}

slabcache_status FindOrCreateRecords(Core& core, std::string_view key,
                                     Tags& tags) {
  for (TagReference& tag : tags.all()) {
    const slabcache_status status = FindOrCreateRecord(core, key, tag);
    if (status != SLABCACHE_OK) return status;
  }
  return SLABCACHE_OK;
}

// False if it is sure that none has been invalidated or evicted.
bool MayHaveBeenRemoved(const Tags& tags, const Entry& entry) {
  return std::ranges::any_of(tags.all(), [&](const TagReference& tag) {
    return FindTag(entry.session().core(), tag.digest, &entry.home()).token !=
           tag.token;
  });
}

}  // namespace

Tags::Tags(const Core& core, TagNames names) {
  for (const slabcache_bytes& name : names) {
    tags_[count_++].digest =
        DigestOf(core, {static_cast<const char*>(name.data), name.size});
  }
  std::ranges::sort(all(), {}, &TagReference::digest);
  count_ -= std::ranges::unique(all(), {}, &TagReference::digest).size();
}

Tags::Tags(const Extension& extension, TagSet set) {
  for (size_t number = 0; number < extension.tag_count(); ++number) {
    if ((set >> number & 1) != 0) tags_[count_++] = extension.tag(number);
  }
}

std::optional<TagSet> Tags::Add(const Tags& others) {
  TagSet places = 0;
  for (const TagReference& tag : others.all()) {
    const size_t number =
        std::ranges::find(all(), tag.digest, &TagReference::digest) -
        all().begin();
    if (number == tags_.size()) return std::nullopt;
    if (number == count_) tags_[count_++] = tag;
    places |= 1 << number;
  }
  return places;
}

slabcache_status MutateWithTags(
    Core& core, std::string_view key, int64_t ttl_ms, Tags& tags,
    absl::FunctionRef<Attempt(Entry&, Shortage&)> decide,
    absl::FunctionRef<slabcache_status(Entry&)> refuse) {
  // After this many, the item is stored with the old tokens, as if the tag had
  // been invalidated just after the write.
  constexpr int kMostRetries = 3;
  for (int retries = 0;; ++retries) {
    const uint32_t collections = core.tag_hints.collections();
    const slabcache_status taken = FindOrCreateRecords(core, key, tags);
    if (taken != SLABCACHE_OK && taken != SLABCACHE_NO_MEMORY) return taken;
    bool takes_again = false;
    auto check = [&](Entry& entry, Shortage& shortage) -> Attempt {
      if (taken == SLABCACHE_NO_MEMORY) return refuse(entry);
      if (MayHaveBeenRemoved(tags, entry)) {
        takes_again = retries < kMostRetries;
        if (takes_again) return SLABCACHE_OK;
        // The search for room has freed the records, which no item had yet.
        if (core.tag_hints.collections() != collections) return refuse(entry);
      }
      return decide(entry, shortage);
    };
    const slabcache_status status =
        Mutate(core, key, TimeForWrite(core, ttl_ms), check);
    if (!takes_again) return status;
  }
}

slabcache_status Invalidate(Core& core, std::string_view name) {
  const TagDigest digest = DigestOf(core, name);
  auto erase = [](Entry& entry, Shortage&) -> Attempt {
    const bool has_record = entry.found() && entry.item().kind() == Kind::kTag;
    return has_record ? entry.Erase(SLABCACHE_OK) : SLABCACHE_OK;
  };
  const slabcache_status status =
      Mutate(core, BytesOf(digest), core.clock.Now(), erase);
  if (status == SLABCACHE_OK)
    core.tap.Report(Tap::kWrites, SLABCACHE_EVENT_INVALIDATE, /*hash=*/0, name);
  return status;
}

}  // namespace slabcache::internal
