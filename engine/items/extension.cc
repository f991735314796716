#include "engine/items/extension.h"

namespace slabcache::internal {

void Extension::Parse(Kind kind, std::string_view first_part,
                      uint64_t value_size) {
  start_ = first_part.data();
  header_ = Read<Header>(0);
  tags_offset_ = is_loadable() ? kLoadStateEnd : sizeof(Header);
  is_valid_ = header_.is_loadable <= 1 && tag_count() <= SLABCACHE_MAX_TAGS &&
              key_tail_size() <= SLABCACHE_MAX_KEY_SIZE - kLongKeyStart &&
              key_tail_offset() <= first_part.size() && size() <= value_size &&
              (is_loadable() || kind != Kind::kLease);
  if (!is_valid_) {
    header_ = {};
    tags_offset_ = 0;
  }
}

bool HasLongKey(const Items& items, Item item, std::string_view key) {
  const Extension extension(item);
  std::string_view rest = key.substr(kLongKeyStart);
  if (item.key().size() != kStoredLongKeySize ||
      extension.key_tail_size() != rest.size() ||
      !item.key().starts_with(key.substr(0, kLongKeyStart))) {
    return false;
  }
  bool is_same = true;
  auto compare = [&](std::string_view part) {
    is_same &= rest.starts_with(part);
    rest.remove_prefix(part.size());
  };
  return items.ForEachPart(item, extension.key_tail_offset(), rest.size(),
                           compare) &&
         is_same;
}

bool AppendKey(const Items& items, const Item& item, std::string& text) {
  return ForEachPartOfKey(items, item,
                          [&text](std::string_view part) { text += part; });
}

ExtendedDraft::ExtendedDraft(const Items& items, const Draft& plain,
                             std::string_view tag_bytes, uint64_t stale_ms,
                             const LoadState& load_state)
    : draft_(plain) {
  const bool is_long = plain.key.size() > kLongestShortKey;
  const bool is_loadable = stale_ms != 0 || plain.kind == Kind::kLease;
  if (!is_long && !is_loadable && tag_bytes.empty()) return;

  const std::string_view key_tail =
      is_long ? plain.key.substr(kLongKeyStart) : "";
  if (is_long) {
    const uint64_t hash = items.Hash(plain.key);
    plain.key.copy(key_.data(), kLongKeyStart);
    std::memcpy(key_.data() + kLongKeyStart, &hash, sizeof hash);
    draft_.key = {key_.data(), key_.size()};
  }
  size_t size = 0;
  auto add = [&](std::string_view bytes) {
    size += bytes.copy(start_.data() + size, bytes.size());
  };
  add(BytesOf(Extension::Header{
      static_cast<uint16_t>(tag_bytes.size() / sizeof(TagReference)),
      static_cast<uint16_t>(key_tail.size()), is_loadable}));
  if (is_loadable) {
    add(BytesOf(stale_ms));
    add(BytesOf(load_state));
  }
  add(tag_bytes);

  parts_ = {key_tail, plain.value};
  parts_.insert(parts_.end(), plain.more.begin(), plain.more.end());
  draft_.value = {start_.data(), size};
  draft_.more = parts_;
  draft_.more_size = key_tail.size() + plain.size();
  if (plain.kind == Kind::kPlain) draft_.kind = Kind::kExtended;
}

}  // namespace slabcache::internal
