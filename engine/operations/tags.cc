#include "engine/operations/tags.h"

#include <algorithm>

#include "engine/layout/item_state.h"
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

slabcache_status TakeToken(Core& core, TagReference& tag) {
  if (const TagRecord record = FindTag(core, tag.digest);
      record.chunk != kNoChunk) {
    RecordUse(core, core.policy.PrepareHit(record.chunk,
                                           core.slabs.ClassOf(record.chunk)));
    tag.token = record.token;
    return SLABCACHE_OK;
  }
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

}  // namespace

Tags::Tags(const Core& core, TagNames names) {
  for (const slabcache_bytes& name : names) {
    tags_[count_++].digest =
        DigestOf(core, {static_cast<const char*>(name.data), name.size});
  }
  // In one order, so that equal sets have equal bytes.
  const std::span tags(tags_.data(), count_);
  std::ranges::sort(tags, {}, &TagReference::digest);
  count_ -= std::ranges::unique(tags, {}, &TagReference::digest).size();
}

slabcache_status Tags::TakeTokens(Core& core) {
  collections_ = core.tag_hints.collections();
  for (TagReference& tag : std::span(tags_.data(), count_)) {
    const slabcache_status status = TakeToken(core, tag);
    if (status != SLABCACHE_OK) return status;
  }
  return SLABCACHE_OK;
}

bool Tags::AreFirstOf(const Extension& extension, size_t count) const {
  if (count != count_) return false;
  for (size_t number = 0; number < count; ++number) {
    if (tags_[number].digest != extension.tag(number).digest) return false;
  }
  return true;
}

bool Tags::AddThoseOf(const Extension& extension) {
  for (size_t number = 0; number < extension.tag_count(); ++number) {
    const TagReference tag = extension.tag(number);
    if (std::ranges::count(std::span(tags_.data(), count_), tag.digest,
                           &TagReference::digest) != 0)
      continue;
    if (count_ == tags_.size()) return false;
    tags_[count_++] = tag;
  }
  return true;
}

bool Tags::MayHaveBeenRemoved(const Entry& entry) const {
  return std::ranges::any_of(
      std::span(tags_.data(), count_), [&](const TagReference& tag) {
        const TagRecord record =
            FindTag(entry.session().core(), tag.digest, &entry.home());
        return record.token != tag.token;
      });
}

slabcache_status Invalidate(Core& core, std::string_view name) {
  const TagDigest digest = DigestOf(core, name);
  auto erase = [](Entry& entry, Shortage&) -> Attempt {
    const bool has_record = entry.found() && entry.item().kind() == Kind::kTag;
    return has_record ? entry.Erase(SLABCACHE_OK) : SLABCACHE_OK;
  };
  return Mutate(core, BytesOf(digest), core.clock.Now(), erase);
}

}  // namespace slabcache::internal
