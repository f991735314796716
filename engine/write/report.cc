#include "engine/write/report.h"

#include <string_view>

#include "engine/items/extension.h"

namespace slabcache::internal {
namespace {

[[gnu::noinline]] void Publish(Core& core, uint32_t listeners,
                               slabcache_event_kind kind, const Item& item,
                               Time now) {
  const Extension extension(item);
  std::string_view key = item.key();
  char whole[SLABCACHE_MAX_KEY_SIZE];
  if (key.size() == kStoredLongKeySize) {
    key.copy(whole, kLongKeyStart);
    if (!core.items.CopyRange(item, extension.key_tail_offset(),
                              extension.key_tail_size(), whole + kLongKeyStart))
      return;
    key = {whole, kLongKeyStart + extension.key_tail_size()};
  }
  const Time deadline = extension.FreshUntil(item.deadline());
  const int64_t left = deadline > now ? deadline - now : -1;
  core.tap.Publish(listeners, kind, key, item.value_size() - extension.size(),
                   deadline == kNever ? 0 : left);
}

}  // namespace

void ReportItem(Core& core, slabcache_event_kind kind, uint64_t hash, Item item,
                Time now) {
  if (!IsLive(item.kind())) return;
  const uint32_t listeners = core.tap.Select(kind, hash, item.key());
  if (listeners != 0) Publish(core, listeners, kind, item, now);
}

}  // namespace slabcache::internal
