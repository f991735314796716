// Opening and closing, and the functions that act on a whole cache.
#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <set>

#include "call.h"

namespace slabcache::node {
namespace {

// process.exit() runs no finalizer, and a file that is never closed may be
// emptied after a reboot.
class OpenCaches {
 public:
  // It is never destroyed, since workers may outlast the exit handlers.
  static OpenCaches& All() {
    static OpenCaches* const all = [] {
      std::atexit([] { All().CloseAll(); });
      return new OpenCaches;
    }();
    return *all;
  }

  void Add(slabcache_t* cache) {
    const std::lock_guard lock(mutex_);
    caches_.insert(cache);
  }

  void Close(slabcache_t* cache) {
    slabcache_close(cache);
    const std::lock_guard lock(mutex_);
    caches_.erase(cache);
  }

 private:
  void CloseAll() {
    const std::lock_guard lock(mutex_);
    for (slabcache_t* cache : caches_) slabcache_close(cache);
  }

  std::mutex mutex_;
  std::set<slabcache_t*> caches_;
};

using Clock = std::atomic<int64_t>;

// A clock is for tests. It is never freed, so it outlasts every cache.
napi_value CreateClock(const Call& call) {
  return Get(napi_create_external, call.env, new Clock(0), nullptr, nullptr);
}

napi_value AdvanceClock(const Call& call) {
  *call.External<Clock>(0) += call.Integer(1);
  return nullptr;
}

int64_t ReadClock(void* clock) { return *static_cast<Clock*>(clock); }

// The finalizer also runs when a worker ends, which ends the worker's leases.
napi_value Open(const Call& call) {
  const std::string file = call.Has(0) ? call.String(0) : "";
  const char* const path = call.Has(0) ? file.c_str() : nullptr;
  const std::string options = call.String(1);
  slabcache_t* cache = nullptr;
  call.Succeeded(
      call.Has(2) ? slabcache_open_with_clock(path, options.c_str(), ReadClock,
                                              call.External<Clock>(2), &cache)
                  : slabcache_open(path, options.c_str(), &cache));
  const auto close = [](napi_env, void* cache, void*) {
    OpenCaches::All().Close(static_cast<slabcache_t*>(cache));
  };
  try {
    OpenCaches::All().Add(cache);
    return Get(napi_create_external, call.env, cache, +close, nullptr);
  } catch (...) {
    close(call.env, cache, nullptr);
    throw;
  }
}

napi_value Close(const Call& call) {
  OpenCaches::All().Close(call.cache());
  return nullptr;
}

napi_value Origin(const Call& call) {
  slabcache_origin origin;
  call.Succeeded(slabcache_get_origin(call.cache(), &origin));
  return Number(call.env, origin);
}

napi_value Changes(const Call& call) {
  uint32_t changes = 0;
  call.Succeeded(slabcache_get_changes(call.cache(), &changes));
  return Number(call.env, changes);
}

napi_value Resize(const Call& call) {
  call.Succeeded(slabcache_resize(call.cache(), call.Integer(1)));
  return nullptr;
}

napi_value Stats(const Call& call) {
  char* text = nullptr;
  call.Succeeded(slabcache_stats(call.cache(), call.String(1).c_str(), &text));
  const std::unique_ptr<char, void (*)(void*)> owner(text, slabcache_free);
  return Get(napi_create_string_utf8, call.env, text, NAPI_AUTO_LENGTH);
}

napi_value ResetStats(const Call& call) {
  call.Succeeded(slabcache_stats_reset(call.cache()));
  return nullptr;
}

// It is written on a thread of Node's pool.
struct SnapshotJob {
  static void Execute(napi_env, void* data) {
    auto& job = *static_cast<SnapshotJob*>(data);
    job.status = slabcache_snapshot(job.cache, job.path.c_str());
    job.message = slabcache_message(job.status);
  }

  static void Complete(napi_env env, napi_status, void* data) {
    const std::unique_ptr<SnapshotJob> job(static_cast<SnapshotJob*>(data));
    napi_delete_async_work(env, job->work);
    napi_delete_reference(env, job->handle);
    try {
      if (job->status == SLABCACHE_OK) {
        napi_resolve_deferred(env, job->deferred, Undefined(env));
      } else {
        napi_reject_deferred(
            env, job->deferred,
            MakeError(env, job->instance, job->status, job->message));
      }
    } catch (const Thrown&) {
      // The worker is ending, so nobody is waiting.
    }
  }

  const Instance& instance;
  slabcache_t* cache;
  std::string path;
  napi_ref handle;  // Keeps the cache from being collected.
  napi_deferred deferred = nullptr;
  napi_async_work work = nullptr;
  slabcache_status status = SLABCACHE_CLOSED;
  std::string message = {};
};

napi_value Snapshot(const Call& call) {
  const napi_env env = call.env;
  auto job = std::make_unique<SnapshotJob>(SnapshotJob{
      call.instance, call.cache(), call.String(1),
      Get<napi_ref>(napi_create_reference, env, call.arguments[0], 1)});
  const napi_value promise = Get(napi_create_promise, env, &job->deferred);
  job->work = Get<napi_async_work>(napi_create_async_work, env, nullptr,
                                   MakeString(env, "slabcache.snapshot"),
                                   SnapshotJob::Execute, SnapshotJob::Complete,
                                   job.get());
  Must(napi_queue_async_work(env, job->work));
  static_cast<void>(job.release());
  return promise;
}

constexpr napi_property_descriptor kFunctions[] = {
    Function<CreateClock, 1>("createClock"),
    Function<AdvanceClock, 2>("advanceClock"),
    Function<Open, 3>("open"),
    Function<Close, 1>("close"),
    Function<Origin, 1>("origin"),
    Function<Changes, 1>("changes"),
    Function<Resize, 2>("resize"),
    Function<Stats, 2>("stats"),
    Function<ResetStats, 1>("resetStats"),
    Function<Snapshot, 2>("snapshot"),
};

}  // namespace

std::span<const napi_property_descriptor> HandleFunctions() {
  return kFunctions;
}

}  // namespace slabcache::node
