// How an item lies in its chunks; part of the stored format. After the eviction
// policy's prefix, if it has one, a chunk holds one of:
//
//   item:        identity | state | key | flags? | value
//   chain head:  identity | state | key | flags? | pad | Chain | start of value
//   chain piece: links    | state | more of the value
//
//   identity = cas:56 key_size:8          links = head:32 next:32
//   state    = deadline:44 size:16 has_flags:1 kind:3
//
// A piece has no deadline. In its place is a later piece to skip to.
//
// The state is stored last, so that one store commits an item.
#ifndef SLABCACHE_ENGINE_ITEMS_ITEM_H_
#define SLABCACHE_ENGINE_ITEMS_ITEM_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "absl/base/optimization.h"
#include "engine/format/header.h"
#include "engine/items/bytes.h"
#include "platform/atomic.h"
#include "platform/bits.h"
#include "platform/inline.h"
#include "slab/slabs.h"

namespace slabcache::internal {

enum class Kind : uint8_t {
  kFree = 0,
  kPlain = 1,  // A value with a short key, no tags and no stale period.
  // A new value is being written. It counts only if that write did not finish.
  kPlainReplaced = 2,
  kLease = 3,  // Stands in for a value that someone is loading.
  kPiece = 4,
  // The first two again, with an extension; see engine/items/extension.h.
  kExtended = 5,
  kExtendedReplaced = 6,
  kTag = 7,
};

inline bool IsExtended(Kind kind) {
  return kind == Kind::kExtended || kind == Kind::kExtendedReplaced ||
         kind == Kind::kLease;
}
// Whether it has a user's value, and so counts in the statistics.
inline bool IsLive(Kind kind) {
  return kind == Kind::kPlain || kind == Kind::kExtended;
}
inline bool IsReplaced(Kind kind) {
  return kind == Kind::kPlainReplaced || kind == Kind::kExtendedReplaced;
}
// These two go between a live kind and the same kind replaced.
inline Kind Replaced(Kind kind) {
  return kind == Kind::kPlain ? Kind::kPlainReplaced : Kind::kExtendedReplaced;
}
inline Kind Restored(Kind kind) {
  return kind == Kind::kPlainReplaced ? Kind::kPlain : Kind::kExtended;
}

// A longer key is stored as its start and its hash, which together have a size
// that no short key has. The rest of it is in the extension.
inline constexpr size_t kLongestShortKey = 250;
inline constexpr size_t kStoredLongKeySize = kLongestShortKey + 1;
inline constexpr size_t kLongKeyStart = kStoredLongKeySize - sizeof(uint64_t);

// An item that is yet to be written.
struct Draft {
  std::string_view key;
  std::string_view value;
  uint32_t flags = 0;
  Time deadline = kNever;
  Kind kind = Kind::kPlain;
  // Further parts of the value, and their total size.
  std::span<const std::string_view> more = {};
  uint64_t more_size = 0;

  uint64_t size() const { return value.size() + more_size; }
};

struct Chain {
  uint64_t value_size;
  Chunk next;
  uint32_t size;  // The part of the value that is in the head.
};

// A view of a chunk, with its two header words as they were when it was made.
// Whatever they hold, nothing it reads is more than a chunk's length away.
class Item {
 public:
  static constexpr size_t kHeaderSize = 16;

  Item() = default;
  explicit Item(const char* start)
      : start_(start),
        state_(LoadAcquire(words()[1])),
        identity_(Load(words()[0])) {}

  // Whether both saw the same chunk with the same header.
  bool operator==(const Item&) const = default;

  const char* start() const { return start_; }
  Kind kind() const { return static_cast<Kind>(state_ & kKindMask); }
  bool has_key() const {
    return kind() != Kind::kFree && kind() != Kind::kPiece;
  }

  uint64_t cas() const { return identity_ >> 8; }
  std::string_view key() const {
    return {start_ + kHeaderSize, identity_ & 0xff};
  }
  bool HasKey(std::string_view other) const {
    return key().size() == other.size() &&
           SameBytes(key().data(), other.data(), other.size());
  }
  Time deadline() const { return state_ >> kDeadlineShift; }
  uint32_t flags() const {
    uint32_t flags = 0;
    if (has_flags()) std::memcpy(&flags, key().end(), sizeof flags);
    return flags;
  }

  bool chained() const { return size_field() == kChained; }
  // Whether it is plain, in one chunk, and short of its deadline: the only item
  // that the inline paths of gets and sets deal with.
  SLABCACHE_INLINE bool IsUsual(Time now) const {
    return ABSL_PREDICT_TRUE(kind() == Kind::kPlain) &&
           ABSL_PREDICT_TRUE(now < deadline()) && ABSL_PREDICT_TRUE(!chained());
  }
  uint64_t value_size() const {
    return chained() ? Load(chain().value_size) : size_field();
  }
  // The value of an item that is not chained.
  std::string_view value() const { return {start_ + lead(), size_field()}; }
  const Chain& chain() const {
    return *reinterpret_cast<const Chain*>(start_ + ChainOffset(lead()));
  }
  // As much of the value as is in this chunk.
  std::string_view first_part() const {
    if (!chained()) return value();
    return {reinterpret_cast<const char*>(&chain() + 1),
            std::min(Load(chain().size), kMaxChunkSize)};
  }
  // The bytes before the value.
  size_t lead() const {
    return kHeaderSize + key().size() +
           (state_ & kHasFlags) / kHasFlags * sizeof(uint32_t);
  }
  // The bytes that the statistics count: as if it were in one chunk.
  uint64_t footprint() const { return lead() + value_size(); }
  // The bytes that it uses of this chunk, after the prefix.
  uint64_t extent() const {
    if (kind() == Kind::kPiece) return kHeaderSize + size_field();
    return chained() ? ChainOffset(lead()) + sizeof(Chain) + Load(chain().size)
                     : footprint();
  }

  // For a piece. Only `next` is part of the stored format, and recovery
  // rewrites the other two.
  Chunk next() const { return static_cast<Chunk>(identity_); }
  Chunk head() const { return identity_ >> 32; }
  Chunk skip() const { return static_cast<Chunk>(deadline()); }
  std::string_view part() const { return {start_ + kHeaderSize, size_field()}; }

  // Copies this chunk's contents to a free one, and commits the copy.
  void CopyTo(char* start) const;

  // The bytes before the value, in an item that is not chained.
  static size_t Lead(const Draft& draft) {
    return kHeaderSize + draft.key.size() +
           (draft.flags != 0 ? sizeof draft.flags : 0);
  }
  static size_t Footprint(const Draft& draft) {
    return Lead(draft) + draft.size();
  }

  // Writes and commits an item that fits in one free chunk.
  SLABCACHE_INLINE static void Write(char* start, const Draft& draft,
                                     uint64_t cas) {
    CopyBytes(start + kHeaderSize, draft.key.data(), draft.key.size());
    WriteAroundKey(start, draft, cas);
  }

 private:
  friend class Fitter;
  friend class Items;
  friend class MutableItem;

  static constexpr uint64_t kKindMask = 7;
  static constexpr uint64_t kHasFlags = 8;
  static constexpr int kSizeShift = 4;
  static constexpr int kDeadlineShift = 64 - kTimeBits;
  static constexpr size_t kChained = 0xffff;

  const uint64_t* words() const {
    return reinterpret_cast<const uint64_t*>(start_);
  }
  bool has_flags() const { return (state_ & kHasFlags) != 0; }
  size_t size_field() const { return (state_ >> kSizeShift) & 0xffff; }

  static size_t ChainOffset(size_t lead) {
    return RoundUp(lead, alignof(Chain));
  }

  SLABCACHE_INLINE static void WriteAroundKey(char* start, const Draft& draft,
                                              uint64_t cas) {
    char* place = start + Lead(draft);
    CopyBytes(place, draft.value.data(), draft.value.size());
    place += draft.value.size();
    for (const std::string_view part : draft.more) {
      CopyBytes(place, part.data(), part.size());
      place += part.size();
    }
    Commit(start, draft, cas, draft.size());
  }
  static void Commit(char* start, const Draft& draft, uint64_t cas,
                     size_t size_field) {
    uint64_t state = draft.deadline << kDeadlineShift |
                     size_field << kSizeShift |
                     static_cast<uint64_t>(draft.kind);
    if (draft.flags != 0) {
      state |= kHasFlags;
      std::memcpy(start + kHeaderSize + draft.key.size(), &draft.flags,
                  sizeof draft.flags);
    }
    auto* words = reinterpret_cast<uint64_t*>(start);
    Store(words[0], cas << 8 | draft.key.size());
    StoreRelease(words[1], state);
  }

  const char* start_ = nullptr;
  uint64_t state_ = 0;
  uint64_t identity_ = 0;
};

// The same view, for the holder of the lock on the item's bucket.
class MutableItem : public Item {
 public:
  MutableItem() = default;
  explicit MutableItem(char* start) : Item(start) {}

  char* start() { return const_cast<char*>(start_); }

  // Each of these is one store.
  void SetKind(Kind kind) {
    SetState((state_ & ~kKindMask) | static_cast<uint64_t>(kind));
  }
  void SetDeadline(Time deadline) {
    SetState(state_ % (1 << kDeadlineShift) | deadline << kDeadlineShift);
  }
  void SetCas(uint64_t cas) {
    identity_ = cas << 8 | key().size();
    StoreRelease(words()[0], identity_);
  }
  void SetLinks(Chunk head, Chunk next) {
    identity_ = uint64_t{head} << 32 | next;
    StoreRelease(words()[0], identity_);
  }
  void SetSkip(Chunk piece) { SetDeadline(piece); }
  void SetFirstPiece(Chunk piece) {
    StoreRelease(const_cast<Chain&>(chain()).next, piece);
  }

  // Overwrites this item, which has the same key. It is marked free first, so a
  // kill leaves a miss and never a torn value.
  SLABCACHE_INLINE void Overwrite(const Draft& draft, uint64_t cas) {
    SetState(0);
    ReleaseFence();
    WriteAroundKey(start(), draft, cas);
  }

 private:
  friend class Items;

  void SetSize(size_t size) {
    SetState((state_ & ~(kChained << kSizeShift)) | size << kSizeShift);
  }
  void SetValueSize(uint64_t size) {
    chained() ? StoreRelease(const_cast<Chain&>(chain()).value_size, size)
              : SetSize(size);
  }
  uint64_t* words() { return reinterpret_cast<uint64_t*>(start()); }
  void SetState(uint64_t state) {
    state_ = state;
    StoreRelease(words()[1], state);
  }
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_ITEM_H_
