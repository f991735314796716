#include "engine/write/report.h"

#include <string_view>

#include "engine/items/extension.h"

namespace slabcache::internal {

void PublishItem(Core& core, uint32_t listeners, slabcache_event_kind kind,
                 Item item, Time now) {
  if (!IsLive(item.kind())) return;
  char key[SLABCACHE_MAX_KEY_SIZE];
  size_t key_size = 0;
  auto add = [&](std::string_view part) {
    key_size += part.copy(key + key_size, sizeof key - key_size);
  };
  if (!ForEachPartOfKey(core.items, item, add)) return;
  const Extension extension(item);
  const Time deadline = extension.FreshUntil(item.deadline());
  const int64_t left = deadline > now ? deadline - now : -1;
  core.tap.Publish(listeners, kind, {key, key_size},
                   item.value_size() - extension.size(),
                   deadline == kNever ? 0 : left);
}

}  // namespace slabcache::internal
