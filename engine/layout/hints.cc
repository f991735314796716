#include "engine/layout/hints.h"

#include "engine/items/extension.h"
#include "engine/layout/item_state.h"

namespace slabcache::internal {

void NoteInPage(Core& core, PageId page, Item item) {
  if (!IsExtended(item.kind())) return core.expiry.Note(page, item.deadline());
  core.expiry.Note(page, ReclaimTime(item));
  const Extension extension(item);
  TagFilter tags = 0;
  for (size_t number = 0; number < extension.tag_count(); ++number) {
    tags |= FilterOf(extension.tag(number).digest);
  }
  if (tags != 0) core.tag_hints.NoteInPage(page, tags);
}

void NoteStored(Core& core, Chunk chunk) {
  const Item item = core.items.At(chunk);
  NoteInPage(core, core.slabs.PageOf(chunk), item);
  if (item.kind() == Kind::kTag) core.tag_hints.NotePossiblyUnused(1);
  const Extension extension(item);
  if (extension.is_being_loaded()) core.tag_hints.CountLoad(extension, 1);
}

void NoteFreeing(Core& core, Item item) {
  if (item.kind() == Kind::kTag) {
    NoteRemovedTags(core, FilterOf(DigestOfRecord(item)));
  }
  const Extension extension(item);
  core.tag_hints.NotePossiblyUnused(extension.tag_count());
  if (extension.is_being_loaded()) core.tag_hints.CountLoad(extension, -1);
}

void NoteRemovedTags(Core& core, TagFilter tags) {
  core.tag_hints.NoteRemoved(tags);
  core.expiry.LowerEarliest(0);
}

}  // namespace slabcache::internal
