#ifndef SLABCACHE_ENGINE_MEMORY_PROGRESS_H_
#define SLABCACHE_ENGINE_MEMORY_PROGRESS_H_

namespace slabcache::internal {

// The outcome of one step of a search for memory.
enum class Progress {
  kAdvanced,
  kUnderWay,  // It did part of a job that may yet stall.
  kStalled,   // Other writers were in the way, or the step met no item.
  kNothingToDo,
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_PROGRESS_H_
