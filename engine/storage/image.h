#ifndef SLABCACHE_ENGINE_STORAGE_IMAGE_H_
#define SLABCACHE_ENGINE_STORAGE_IMAGE_H_

#include <utility>

#include "engine/format/header.h"
#include "engine/layout/core.h"
#include "engine/status_macros.h"
#include "engine/time/clock.h"
#include "platform/epoch.h"
#include "platform/mapping.h"
#include "sync/participant.h"

namespace slabcache::internal {

// A cache's memory and the view of it: what an open cache, a snapshot that is
// being written and the inspector all start from.
struct Image : Retirable {
  Image(Mapping memory, const Plan& plan, Participant& participant,
        const ClockSource& clock = {})
      : core(memory.base(), reinterpret_cast<Header*>(memory.base()), plan,
             participant, clock),
        mapping(std::move(memory)) {}

  // A mapping of its file for a larger plan. Only the second way needs a
  // descriptor.
  absl::StatusOr<Mapping> MapLonger(const Plan& plan) const {
    absl::StatusOr<Mapping> longer = mapping.Lengthened(plan.mapped_size());
    if (!longer.ok()) longer = core.participant.MapFile(plan.mapped_size());
    if (longer.ok())
      SLABCACHE_RETURN_IF_ERROR(longer->PutMarginAt(plan.file_size()));
    return longer;
  }

  Core core;
  Mapping mapping;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_IMAGE_H_
