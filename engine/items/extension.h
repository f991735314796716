// What an item has beyond a short key, a value, flags and a deadline. It is
// stored as the start of the value, so plain items pay nothing for it, and
// chains, moves and the journal need not know of it:
//
//   header | stale period and LoadState? | tags | rest of a long key | value
//
// All before the rest of the key lies in the item's first chunk.
#ifndef SLABCACHE_ENGINE_ITEMS_EXTENSION_H_
#define SLABCACHE_ENGINE_ITEMS_EXTENSION_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "engine/items/item.h"
#include "engine/items/items.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

template <typename T>
std::string_view BytesOf(const T& object) {
  return {reinterpret_cast<const char*>(&object), sizeof object};
}

// A tag's record is an item whose key is the digest of the tag's name, and
// whose value is a token. A tagged item is dead unless that record has the
// token that it refers to. So removing the record invalidates the tag.
using TagDigest = std::array<uint64_t, 2>;

// These two require a tag's record.
inline TagDigest DigestOfRecord(const Item& record) {
  TagDigest digest = {};
  record.key().copy(reinterpret_cast<char*>(&digest), sizeof digest);
  return digest;
}
inline uint64_t TokenOfRecord(const Item& record) {
  uint64_t token;
  std::memcpy(&token, record.value().data(), sizeof token);
  return token;
}

struct TagReference {
  TagDigest digest;
  uint64_t token;
};

// Bit N stands for an item's Nth tag.
using TagSet = uint16_t;

// Who is loading the key of a lease, or of a stale item. It is runtime state,
// and engine/operations/lease.h explains it. No rebuild clears it, so a release
// that changes it must clear it in files that have another runtime signature.
struct LoadState {
  Time lapses_at : 48;  // From then on, another caller may load as well.
  // The key's Ghost, saved here because the lease took its slot in the bucket.
  // The loaded value inherits it.
  uint64_t ghost : 16;
  // The thread that is running the loader, or 0 if that may be any. A call on
  // that thread comes from inside the loader.
  uint64_t loader_thread;
  uint64_t lease;         // The latest loader's, for which others wait.
  uint64_t failed_lease;  // The last such lease whose load failed.
  // The stale period and the TagSet that the loaded value is to get.
  uint64_t next_stale_ms : 43;
  uint64_t next_tags : 16;
  // The item's last tags that are only the load's, and not the stale value's.
  uint64_t added_tag_count : 5;
  ParticipantId holder;  // Of `lease`, or 0 once its load has failed.
  uint32_t loaders;      // A bit for each turn that is under way.
};

// A longer one could make a deadline saturate, and leave a touch no effect.
inline constexpr uint64_t kLongestStalePeriod = kNever / 4;

// An item's deadline is the end of its stale period. These two go between that
// and the end of its TTL.
inline Time WithStalePeriod(Time fresh_until, uint64_t stale_ms) {
  return fresh_until == kNever
             ? kNever
             : std::min(fresh_until + std::min(stale_ms, kLongestStalePeriod),
                        kNever - 1);
}
inline Time WithoutStalePeriod(Time deadline, uint64_t stale_ms) {
  return deadline == kNever ? kNever : deadline - std::min(deadline, stale_ms);
}

// Safe on any bytes.
class Extension {
 public:
  struct Header {
    uint16_t tag_count;
    uint16_t key_tail_size;
    uint32_t is_loadable;
  };
  static constexpr size_t kLoadStateOffset = sizeof(Header) + sizeof(uint64_t);
  static constexpr size_t kLoadStateEnd = kLoadStateOffset + sizeof(LoadState);
  static constexpr size_t kMostBeforeKey =
      kLoadStateEnd + SLABCACHE_MAX_TAGS * sizeof(TagReference);

  Extension() = default;
  // It is empty for a kind that has none.
  Extension(Kind kind, std::string_view first_part, uint64_t value_size) {
    if (IsExtended(kind)) Parse(kind, first_part, value_size);
  }
  explicit Extension(const Item& item) {
    if (IsExtended(item.kind()))
      Parse(item.kind(), item.first_part(), item.value_size());
  }

  // If not, it is empty too.
  bool is_valid() const { return is_valid_; }
  // Where the user's value starts.
  size_t size() const { return key_tail_offset() + header_.key_tail_size; }

  bool is_loadable() const { return header_.is_loadable != 0; }
  uint64_t stale_ms() const {
    return is_loadable() ? Read<uint64_t>(sizeof(Header)) : 0;
  }
  LoadState load_state() const {
    return is_loadable() ? Read<LoadState>(kLoadStateOffset) : LoadState{};
  }
  bool is_being_loaded() const { return load_state().loaders != 0; }
  Time FreshUntil(Time deadline) const {
    return WithoutStalePeriod(deadline, stale_ms());
  }

  size_t tag_count() const { return header_.tag_count; }
  TagReference tag(size_t number) const {
    return Read<TagReference>(tags_offset_ + number * sizeof(TagReference));
  }
  std::string_view tag_bytes() const {
    return {start_ + tags_offset_, tag_count() * sizeof(TagReference)};
  }

  size_t key_tail_offset() const { return tags_offset_ + tag_bytes().size(); }
  size_t key_tail_size() const { return header_.key_tail_size; }

 private:
  void Parse(Kind kind, std::string_view first_part, uint64_t value_size);

  template <typename T>
  T Read(size_t offset) const {
    T value;
    std::memcpy(&value, start_ + offset, sizeof value);
    return value;
  }

  const char* start_ = nullptr;
  Header header_ = {};
  size_t tags_offset_ = 0;
  bool is_valid_ = true;
};

// Whether the item has this long key. It compares all of it.
bool HasLongKey(const Items& items, Item item, std::string_view key);

inline bool HasKey(const Items& items, const Item& item, std::string_view key) {
  return key.size() <= kLongestShortKey ? item.HasKey(key)
                                        : HasLongKey(items, item, key);
}

// Calls visit(std::string_view) on the item's whole key, part by part. Like
// AppendKey(), it is false if the item's chain is not whole.
template <typename Visit>
bool ForEachPartOfKey(const Items& items, const Item& item, Visit visit) {
  const bool is_long = item.key().size() == kStoredLongKeySize;
  visit(is_long ? item.key().substr(0, kLongKeyStart) : item.key());
  if (!is_long) return true;
  const Extension extension(item);
  return items.ForEachPart(item, extension.key_tail_offset(),
                           extension.key_tail_size(), visit);
}
bool AppendKey(const Items& items, const Item& item, std::string& text);

// Turns a draft with a key of any length into one that can be stored.
class ExtendedDraft {
 public:
  // `tag_bytes` are TagReferences. The deadline must include the stale period.
  ExtendedDraft(const Items& items, const Draft& plain,
                std::string_view tag_bytes, uint64_t stale_ms,
                const LoadState& load_state = {});
  ExtendedDraft(const ExtendedDraft&) = delete;
  ExtendedDraft& operator=(const ExtendedDraft&) = delete;

  const Draft& draft() const { return draft_; }

 private:
  Draft draft_;
  std::array<char, kStoredLongKeySize> key_;
  std::array<char, Extension::kMostBeforeKey> start_;
  absl::InlinedVector<std::string_view, 8> parts_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_EXTENSION_H_
