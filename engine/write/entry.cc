#include "engine/write/entry.h"

#include <cstring>

namespace slabcache::internal {

static_assert(kTimeBits <= 48 && kGhostBits <= 16, "LoadState holds both");

Attempt Entry::PutWithoutRoom(const Draft& draft, Fit fit, Shortage& shortage) {
  const bool lacks_overflow = !found() && LacksOverflowBucket();
  if (shortage.exhausted) {
    slabcache_status result = SLABCACHE_NO_MEMORY;
    if (found() && core_.policy.evicts()) {
      result = FreeOldThenInsert(draft, fit);
    } else if (!lacks_overflow) {
      result = PutInLargerClass(draft, fit);
    }
    if (result != SLABCACHE_OK) {
      session_.Count(fit.id, ClassCounter::kOutOfMemory);
    }
    return result;
  }
  Protect(draft);
  shortage.fit =
      lacks_overflow ? Fit{core_.classes().overflow_class(), 1} : fit;
  return kTryAgain;
}

[[gnu::noinline]] void Entry::Protect(const Draft& draft) {
  Protection& protection = session_.protection();
  auto protect_tags = [&](const Extension& extension) {
    for (size_t number = 0; number < extension.tag_count(); ++number) {
      protection.Add(FindTag(core_, extension.tag(number).digest, &home_).chunk,
                     1);
    }
  };
  protection.Clear();
  protect_tags(Extension(draft.kind, draft.value, draft.size()));
  if (!found()) return;
  protect_tags(Extension(item_));
  protection.Add(chunk_, core_.items.CountChunks(item_));
  // Protection applies only to this session. Marking the item as used keeps
  // other writers from evicting it.
  MarkUsed();
}

// Everything else has been evicted, and the old value and the new still do not
// fit together. The bucket stays locked throughout, so no reader sees a miss.
[[gnu::cold]] slabcache_status Entry::FreeOldThenInsert(const Draft& draft,
                                                        Fit fit) {
  Unlink();
  session_.ReturnAll(id_);
  const ChunkList& free = session_.free(fit.id);
  while (free.count < fit.chunks) {
    // Only in a cache of a few pages, where one holds the records of tags.
    if (session_.Refill(fit.id, fit.chunks - free.count, Growth::kAllowed) ==
        0) {
      session_.ReturnAll(fit.id);
      return SLABCACHE_NO_MEMORY;
    }
  }
  Insert(draft, fit.id);
  return SLABCACHE_OK;
}

// With no chunk of the right class to be had, takes a larger one.
[[gnu::noinline]] slabcache_status Entry::PutInLargerClass(const Draft& draft,
                                                           Fit fit) {
  if (fit.chunks > 1) return SLABCACHE_NO_MEMORY;
  if (found() && !item_.chained() && core_.items.FitsIn(draft, id_)) {
    core_.needs_journal() ? OverwriteViaJournal(draft) : Overwrite(draft);
    return SLABCACHE_OK;
  }
  for (ClassId id = fit.id; (id = core_.slabs.FindSpare(id)) != kNoClass;
       ++id) {
    if (session_.Refill(id, 1, Growth::kForbidden) > 0) {
      found() ? Replace(draft, id) : Insert(draft, id);
      return SLABCACHE_OK;
    }
  }
  return SLABCACHE_NO_MEMORY;
}

void Entry::OverwriteViaJournal(const Draft& draft) {
  ItemSum::Change change;
  BeginChange(change, &draft);
  // The journal's copy needs a token of its own, in case recovery uses it.
  core_.journal.Protect(session_, chunk_, draft, session_.NextCas(),
                        [&] { Overwrite(draft); });
}

[[gnu::noinline, gnu::flatten]] void Entry::Replace(const Draft& draft,
                                                    ClassId id) {
  const std::optional<Ghost> ghost = GhostOfLease();
  stored_cas_ = session_.NextCas();
  Rewrite(draft, id, stored_cas_);
  NoteNewValue(draft, ghost);
}

// At every step, recovery finds exactly one of the two values to be the key's.
void Entry::Rewrite(const Draft& draft, ClassId id, uint64_t cas) {
  MutableItem old = item_;
  const Chunk old_chunk = chunk_;
  const ClassId old_id = id_;

  ItemSum::Change change;
  BeginChange(change, &draft);
  if (holds_item()) old.SetKind(Replaced(old.kind()));
  const Chunk chunk =
      core_.items.Write(session_, draft, cas, id, session_.free(id));
  if (stored_cas_ != 0) session_.SetCommitted(SLABCACHE_OK);
  core_.index.Repoint(slot_, chunk);
  chunk_ = chunk;
  id_ = id;
  CountStored(draft, chunk);
  MarkFree(old, old_id);
  core_.policy.Replace(session_, old_chunk, old_id, chunk, id);
  ReleaseChunks(old, old_chunk, old_id);
  session_.Trim(old_id);
}

void Entry::BeginEdit(ItemSum::Change& change, Time deadline,
                      std::string_view more) {
  if (!core_.item_sum.is_kept()) return;
  change.Begin(session_, core_.item_sum,
               HashOfEnd(core_.items, item_, deadline, more),
               HashOfEnd(core_.items, item_, item_.deadline(), ""));
}

void Entry::SetDeadline(Time deadline) {
  ItemSum::Change change;
  BeginEdit(change, deadline, "");
  item_.SetDeadline(deadline);
  core_.expiry.NoteStored(core_.slabs.PageOf(chunk_), deadline);
  ReportWrite(SLABCACHE_EVENT_TOUCH, chunk_);
}

Attempt Entry::Append(std::string_view more, uint32_t chunks,
                      Shortage& shortage) {
  if (session_.free(id_).count < chunks) {
    if (shortage.exhausted) {
      session_.Count(id_, ClassCounter::kOutOfMemory);
      return SLABCACHE_NO_MEMORY;
    }
    Protect({});
    shortage.fit = {id_, chunks};
    return kTryAgain;
  }
  ItemSum::Change change;
  BeginEdit(change, item_.deadline(), more);
  stored_cas_ = session_.NextCas();
  core_.items.Append(session_, chunk_, more, stored_cas_, session_.free(id_));
  session_.SetCommitted(SLABCACHE_OK);
  AddAsOwner(session_.chunk_cache(id_).bytes, more.size());
  session_.Count(id_, ClassCounter::kStore);
  ReportWrite(SLABCACHE_EVENT_STORE, chunk_);
  MarkUsed();
  return SLABCACHE_OK;
}

void Entry::SetLoadState(const LoadState& state) {
  const Extension extension(item_);
  const bool was_being_loaded = extension.is_being_loaded();
  char* start = const_cast<char*>(item_.first_part().data());
  std::memcpy(start + Extension::kLoadStateOffset, &state, sizeof state);
  if (extension.is_being_loaded() != was_being_loaded) {
    core_.tag_hints.CountLoad(extension, was_being_loaded ? -1 : 1);
  }
  core_.expiry.NoteStored(core_.slabs.PageOf(chunk_), ReclaimTime(item_));
}

[[gnu::noinline]] ItemState Entry::UseTags(Session& session, Item item,
                                           const Bucket& home) {
  Core& core = session.core();
  auto use = [&](Chunk chunk, ClassId id) {
    core.policy.Hit(session, chunk, id);
  };
  return UseTagsOf(core, item, session.now(), use, &home);
}

// The copy is committed before the original is freed. Recovery keeps either.
void Entry::Relocate(Chunk from) {
  Items& items = core_.items;
  const Chunk head = chunk_;
  Chunk previous = kNoChunk;
  absl::InlinedVector<Chunk, 32> skipping;  // The pieces that skip to `from`.
  if (from != head) {
    Chunk last = head;
    if (!item_.chained()) return;
    items.ForEachPiece(item_, item_.value_size(),
                       [&](Chunk chunk, const Item& piece) {
                         if (chunk == from) previous = last;
                         if (piece.skip() == from) skipping.push_back(chunk);
                         last = chunk;
                       });
    if (previous == kNoChunk) return;
  }

  ItemSum::Change change;
  if (core_.item_sum.is_kept() && from == head) {
    const uint64_t hash = HashWith(item_.deadline());
    change.Begin(session_, core_.item_sum, hash, hash);
  }
  MutableItem original = items.At(from);
  session_.Require(items.prefix() + original.extent() <=
                   core_.classes()[id_].chunk_size);
  const Chunk to = core_.slabs.Pop(session_, session_.free(id_), id_);
  original.CopyTo(items.Start(to));
  for (const Chunk piece : skipping) items.At(piece).SetSkip(to);
  if (previous == head) {
    item_.SetFirstPiece(to);
  } else if (previous != kNoChunk) {
    items.At(previous).SetLinks(head, to);
  } else {
    core_.index.Repoint(slot_, to);
    core_.expiry.NoteStored(core_.slabs.PageOf(to), item_.deadline());
    if (item_.kind() != Kind::kPlain)
      NoteInPage(core_, core_.slabs.PageOf(to), item_);
    core_.policy.Move(session_, from, to, id_);
    session_.protection().NoteMove(from, to);
    if (item_.chained()) {
      items.ForEachPiece(item_, item_.value_size(),
                         [&](Chunk chunk, const Item& piece) {
                           items.At(chunk).SetLinks(to, piece.next());
                         });
    }
  }
  original.SetKind(Kind::kFree);
  ReleaseFence();
  session_.Release(from, id_);
  session_.Count(Counter::kChunkMoved);
}

void Entry::ReclaimOnLookup() {
  if (holds_item()) {
    cause_of_death_ =
        core_.IsFlushed(item_) ? Counter::kGetFlushed : Counter::kGetExpired;
    ReportDeath();
  }
  ItemSum::Change change;
  BeginChange(change, nullptr);
  Unlink();
  session_.Trim(id_);
}

void Entry::FreePieces(Session& session, Item head, ClassId id) {
  Core& core = session.core();
  session.Require(core.items.ForEachPiece(
      head, head.value_size(), [&](Chunk chunk, const Item&) {
        session.Require(core.slabs.ClassOf(chunk) == id);
        core.items.At(chunk).SetKind(Kind::kFree);
        session.Release(chunk, id);
      }));
}

}  // namespace slabcache::internal
