// Writes a cache's events as CSV. docs/watching.md gives the format, which
// tools/replay reads.
#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/common/escape.h"
#include "tools/common/units.h"
#include "tools/watch/follower.h"
#include "tools/watch/watch.h"
#include "xxhash.h"

namespace slabcache::tools::watch {
namespace {

// How often the rows reach the output.
constexpr Duration kFlushPeriod(100);

// This rate costs the cache's users a few hundredths of one processor.
constexpr uint64_t kEventsPerSecond = 500'000;

struct RecordArguments : FollowArguments {
  std::vector<uint32_t> kinds;
  uint64_t sample = 0;  // Keeps one key in this many. 0 adapts to the rate.
};

// A key must stay one field, and stay text in a terminal or a spreadsheet.
bool NeedsEscape(char byte, bool is_first) {
  constexpr std::string_view kStartsOfFormulas = "=+-@";
  return byte <= ' ' || byte > '~' || byte == '\\' || byte == ',' ||
         byte == ';' || byte == '"' ||
         (is_first && kStartsOfFormulas.find(byte) != std::string_view::npos);
}

class Recorder {
 public:
  // With `has_every_read`, it checks the sample against the cache's own count.
  Recorder(Output& output, Duration now, bool has_every_read)
      : output_(output),
        unix_offset_(std::chrono::floor<Duration>(
                         std::chrono::system_clock::now().time_since_epoch()) -
                     now),
        has_every_read_(has_every_read),
        time_(now) {
    output_.Write("time_ms,event,key,key_size,value_size,ttl_ms,weight\n");
  }

  void Add(const CacheEvent& event) {
    time_ = event.time;
    if ((event.kind & (SLABCACHE_EVENT_HIT | SLABCACHE_EVENT_MISS)) != 0)
      unseen_reads_ -= event.weight;
    output_.Print((time_ + unix_offset_).count(), ",", event.name(), ",",
                  Escape(event.key), ",", event.key.size(), ",", event.size,
                  ",");
    if (event.ttl >= Duration()) output_.Print(event.ttl.count());
    output_.Print(",", event.weight, "\n");
  }

  // A sample of keys has too few reads or too many, as it lacks or has the very
  // hottest. Those keys hit in a cache of any size, so to count the difference
  // as hits corrects the hit ratio (Waldspurger and others, FAST 2015).
  void EndPeriod(const Interval& interval) {
    unseen_reads_ += static_cast<int64_t>(interval.gets);
    weight_ = interval.weight;
    lost_ += interval.lost;
    AddNote("lost", interval.lost);
    if (weight_ == 1 || !has_every_read_) return;
    AddNote(unseen_reads_ > 0 ? "more_hits" : "fewer_hits",
            std::abs(unseen_reads_));
    unseen_reads_ = 0;
  }

  // Writes a row that is for replay and is no event, unless the count is 0.
  void AddNote(const char* name, uint64_t count, std::string_view text = "") {
    if (count == 0) return;
    output_.Print((time_ + unix_offset_).count(), ",", name, ",", text,
                  ",0,0,,", count, "\n");
  }

  void ReportGaps(uint64_t chosen_weight) const {
    if (weight_ > std::max<uint64_t>(chosen_weight, 1)) {
      Warn(absl::StrCat(
          "the cache was busy, so the recording narrowed to 1 key "
          "in ",
          FormatCount(weight_), "; --sample 1 would keep every key"));
    }
    if (lost_ > 0) {
      Warn(absl::StrCat("the recorder fell behind; events lost: ",
                        FormatCount(lost_)));
    }
  }

 private:
  std::string_view Escape(std::string_view key) {
    text_.clear();
    for (const char byte : key) {
      if (NeedsEscape(byte, text_.empty())) {
        absl::StrAppendFormat(&text_, "\\x%02x", static_cast<uint8_t>(byte));
      } else {
        text_ += byte;
      }
    }
    // The text must be short enough to be a key itself, and still be unique.
    if (text_.size() > SLABCACHE_MAX_KEY_SIZE) {
      text_.resize(SLABCACHE_MAX_KEY_SIZE / 2);
      absl::StrAppendFormat(&text_, "...%016x",
                            XXH3_64bits(key.data(), key.size()));
    }
    return text_;
  }

  Output& output_;
  const Duration unix_offset_;  // From the cache's clock.
  const bool has_every_read_;
  std::string text_;
  Duration time_;  // Of the latest event.
  uint32_t weight_ = 1;
  uint64_t lost_ = 0;
  int64_t unseen_reads_ = 0;
};

Duration TimeOf(const Cache& cache) {
  int64_t now_ms = 0;
  slabcache_get_time(cache.handle(), &now_ms);
  return Duration(now_ms);
}

absl::Status Record(const RecordArguments& arguments, Cache& cache,
                    Output& output) {
  ListenOptions options = {
      .kinds = 0,
      .prefix = arguments.prefix,
      .max_rate = arguments.sample == 0 ? kEventsPerSecond : 0,
      .min_weight = arguments.sample};
  for (const uint32_t kinds : arguments.kinds) options.kinds |= kinds;
  SLABCACHE_ASSIGN_OR_RETURN(Follower follower,
                             Follower::Start(cache, options, arguments.length));
  const bool has_every_read = options.kinds == 0 && options.prefix.empty();
  Recorder recorder(output, TimeOf(cache), has_every_read);
  if (options.kinds != 0) {
    recorder.AddNote("filtered", 1);
  } else if (const uint64_t items = cache.GetStatistics()->curr_items;
             items > 0) {
    recorder.AddNote("earlier_items", items);
    // One prefix's share of the limit is not known.
    if (has_every_read) {
      const slabcache_settings settings = *cache.GetSettings();
      recorder.AddNote("settings", settings.memory_limit,
                       EvictionName(FromCEviction(settings.eviction)));
    }
  }
  bool has_matched = false;
  // The header's arrival tells a script that the recording has begun.
  while (output.Flush().ok() && !follower.has_ended()) {
    SLABCACHE_ASSIGN_OR_RETURN(
        const Interval interval,
        follower.Follow(kFlushPeriod, [&](const CacheEvent& event) {
          has_matched = true;
          recorder.Add(event);
        }));
    recorder.EndPeriod(interval);
  }
  recorder.ReportGaps(arguments.sample);
  if (!has_matched && !arguments.prefix.empty()) {
    Warn(absl::StrCat("no event had that prefix",
                      HintIfPasted(arguments.prefix)));
  }
  return absl::OkStatus();
}

std::map<std::string, uint32_t> KindsByName() {
  std::map<std::string, uint32_t> kinds = {
      {"removals", SLABCACHE_EVENT_REMOVALS}};
  for (uint32_t kind = 1; kind <= SLABCACHE_EVENT_ALL; kind *= 2)
    kinds[slabcache_event_name(static_cast<slabcache_event_kind>(kind))] = kind;
  return kinds;
}

}  // namespace

Action DeclareRecord(CLI::App& command) {
  auto arguments = std::make_shared<RecordArguments>();
  DeclareFollowing(command, *arguments,
                   "How long to record (default: until Ctrl-C)");
  auto choose = [arguments](const std::vector<std::string>& names) {
    for (const std::string& name : names)
      arguments->kinds.push_back(KindsByName().at(name));
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--events", choose, "Only these, such as evicted,expired or removals")
      ->check(CLI::IsMember(KindsByName()).description(""))
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("NAME,");
  command
      .add_option("--sample", arguments->sample,
                  "Record one key in N, which is 1, 2, 4, 8 and so on "
                  "(default: every key, until the cache is too busy)")
      ->check([](const std::string& text) {
        uint32_t number = 0;
        return absl::SimpleAtoi(text, &number) && std::has_single_bit(number) &&
                       number <= 1 << 20
                   ? ""
                   : "give a power of two, up to 1048576";
      })
      ->type_name("N");
  return manage::OnFile(arguments, Record);
}

}  // namespace slabcache::tools::watch
