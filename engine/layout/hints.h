// Keeps the hints about expiry and tags in step with the items.
#ifndef SLABCACHE_ENGINE_LAYOUT_HINTS_H_
#define SLABCACHE_ENGINE_LAYOUT_HINTS_H_

#include "engine/items/item.h"
#include "engine/items/tag_hints.h"
#include "engine/layout/core.h"

namespace slabcache::internal {

// Tells the sweep for dead items of one that is in the page.
void NoteInPage(Core& core, PageId page, Item item);

// An item of any kind but kPlain has been stored, or is about to be freed.
void NoteStored(Core& core, Chunk chunk);
void NoteFreeing(Core& core, Item item);

// Has the sweep look for the items that these tags have hidden.
void NoteRemovedTags(Core& core, TagFilter tags);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_LAYOUT_HINTS_H_
