#include "tests/stress/injection.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <vector>

#include "tests/sharing/layout.h"
#include "tests/stress/scale.h"
#include "tests/stress/tracee.h"
#include "tests/support/manual_clock.h"

namespace slabcache::testing {
namespace {

// A cache of 1 MiB that grows a little. Its file then has a gap too, where the
// old ring of events was.
constexpr size_t kLargestFile = 3 * kMiB;

// A view of a file that may not exist yet.
class Watcher {
 public:
  explicit Watcher(std::string path) : path_(std::move(path)) {}
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher() {
    if (bytes_ != nullptr) munmap(bytes_, kLargestFile);
  }

  std::string_view Look() {
    struct stat status;
    if (stat(path_.c_str(), &status) != 0) return {};
    if (bytes_ == nullptr) {
      const int descriptor = open(path_.c_str(), O_RDONLY);
      bytes_ =
          mmap(nullptr, kLargestFile, PROT_READ, MAP_SHARED, descriptor, 0);
      close(descriptor);
    }
    Expect(bytes_ != MAP_FAILED && status.st_size <= off_t{kLargestFile},
           "a view");
    return {static_cast<char*>(bytes_), static_cast<size_t>(status.st_size)};
  }

 private:
  std::string path_;
  void* bytes_ = nullptr;
};

std::optional<std::string_view> Find(const Contents& contents,
                                     const std::string& key) {
  const auto found = contents.find(key);
  if (found == contents.end()) return std::nullopt;
  return found->second;
}

class Injector {
 public:
  explicit Injector(const Experiment& experiment)
      : experiment_(experiment),
        file_(experiment.reboots ? CachePath::kOnDisk : CachePath::kInMemory) {
    for (const Contents* contents : {&experiment.before, &experiment.after}) {
      for (const auto& [key, value] : *contents) {
        if (contents == &experiment.before || !Find(experiment.before, key)) {
          keys_.push_back(key);
        }
      }
    }
  }

  Coverage Run() {
    try {
      KillAt(Survey());
    } catch (const std::exception& error) {
      throw std::runtime_error(std::string(error.what()) + ", at instruction " +
                               std::to_string(position_) + ", " + method_);
    }
    return coverage_;
  }

 private:
  // With `survivor`, the file gets another user too.
  void Begin(std::optional<Tracee>& tracee,
             std::optional<Cache>* survivor = nullptr) {
    std::filesystem::remove(file_.path());
    if (experiment_.start) file_.Write(*experiment_.start);
    tracee.emplace([this] { experiment_.victim(file_); });
    if (survivor != nullptr) *survivor = OpenFrozen(file_);
    if (experiment_.first_system_call) {
      tracee->RunToSystemCall(*experiment_.first_system_call);
    }
    position_ = 0;
  }

  // Returns the instructions after which the file was seen to have changed.
  std::vector<uint64_t> Survey() {
    std::optional<Tracee> tracee;
    Begin(tracee);
    Watcher watcher(file_.path());
    std::string state(watcher.Look());
    std::vector<uint64_t> changes;
    uint64_t next_look = 0;
    for (bool running = true; running;) {
      running = tracee->Step();
      if (++position_ < next_look && running) continue;
      if (!IsLongRun()) next_look = position_ + random_() % (8 + position_ / 8);
      if (watcher.Look() == state) continue;
      state = watcher.Look();
      changes.push_back(position_);
      RecoverCopies(state);
    }
    coverage_.instructions = position_;
    coverage_.states = changes.size();
    tracee->Kill();
    method_ = "once the change was complete";
    Expect(Judge(OpenFrozen(file_, experiment_.options)), "the new contents");
    return changes;
  }

  void RecoverCopies(const std::string& state) {
    method_ = "in a copy that was opened afresh";
    copy_.Write(state);
    const bool is_after = Judge(OpenFrozen(copy_, experiment_.options));
    if (is_after && coverage_.committed.empty()) coverage_.committed = state;
    if (experiment_.reboots) {
      method_ = "in a copy that was opened after a reboot";
      copy_.Write(state);
      copy_.Patch(layout::kBoot, "old boot");
      Judge(OpenFrozen(copy_));
    }
    if (experiment_.alone) return;
    method_ = "in a copy that was open";
    Cache survivor = OpenFrozen(copy_);
    // The locks in it name a participant that this file has never had.
    copy_.Patch(0, state);
    Judge(std::move(survivor));
  }

  void KillAt(std::vector<uint64_t> points) {
    std::ranges::shuffle(points, random_);
    auto budget = static_cast<int64_t>(
        Setting("STRESS_KILL_STEPS", IsLongRun() ? 150'000 : 1));
    for (const uint64_t point : points) {
      if (budget <= 0) break;
      for (const bool with_survivor : {false, true}) {
        if (with_survivor && experiment_.alone) continue;
        KillOnce(point, with_survivor);
        budget -= static_cast<int64_t>(point);
      }
      ++coverage_.kills;
    }
  }

  void KillOnce(uint64_t point, bool with_survivor) {
    method_ = with_survivor ? "killed beside a survivor" : "killed alone";
    std::optional<Tracee> tracee;
    std::optional<Cache> survivor;
    Begin(tracee, with_survivor ? &survivor : nullptr);
    while (position_ < point && tracee->Step()) ++position_;
    tracee->Kill();
    Judge(survivor ? std::move(*survivor)
                   : OpenFrozen(file_, experiment_.options));
  }

  // Returns whether the change took effect.
  bool Judge(Cache cache) const {
    // Gets come first, since only they can meet the dead without recovering.
    Contents found;
    for (const std::string& key : keys_) {
      Result<Item> item = cache.Get(key);
      if (item.status().is_error()) Must(item.status());
      if (item) found[key] = std::move(item->value);
      const std::optional<std::string_view> value = Find(found, key);
      if (value != Find(experiment_.before, key) &&
          value != Find(experiment_.after, key)) {
        Expect(!value && key == experiment_.may_lose,
               "the old value or the new one for " + key);
      }
    }
    Must(cache.Check());
    Expect(ContentsOf(cache) == found,
           "recovery changes nothing that was seen");
    const bool is_after = found == experiment_.after;
    Expect(!experiment_.atomic || is_after || found == experiment_.before,
           "all of the change or none");
    if (experiment_.verify) experiment_.verify(cache);

    Must(cache.FlushAll());
    const uint64_t largest = cache.GetSettings()->max_value_size;
    Must(cache.Set("probe", std::string(std::min(kMiB / 4, largest), 'x')));
    Must(cache.Check());
    return is_after;
  }

  const Experiment& experiment_;
  const CachePath file_;
  const CachePath copy_;
  std::vector<std::string> keys_;
  std::mt19937_64 random_{Seed()};
  uint64_t position_ = 0;
  const char* method_ = "at the start";
  Coverage coverage_;
};

}  // namespace

Cache OpenFrozen(const CachePath& file, const Options& options) {
  static ManualClock clock;
  return file.Open(options, &clock);
}

Coverage InjectKills(const Experiment& experiment) {
  // The two take turns, and waking another core costs more than a step.
  cpu_set_t cores = {};
  CPU_SET(sched_getcpu(), &cores);
  sched_setaffinity(0, sizeof cores, &cores);
  return Injector(experiment).Run();
}

}  // namespace slabcache::testing
