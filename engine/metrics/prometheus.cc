#include "engine/metrics/prometheus.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace slabcache::metrics {
namespace {

// A label must be UTF-8, and a path need not be. So it is first made printable,
// as the inspector's other views make it.
std::string Label(const char* name, std::string_view value) {
  std::string printable;
  for (const char& byte : value) {
    if (absl::ascii_isprint(byte) && byte != '\\') {
      printable += byte;
    } else {
      printable += absl::CHexEscape({&byte, 1});
    }
  }
  return absl::StrCat(
      name, "=\"",
      absl::StrReplaceAll(printable, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

class Exposition {
 public:
  explicit Exposition(std::string_view file) : file_(Label("file", file)) {}

  void Begin(const std::string& name, bool is_counter, const char* meaning) {
    name_ = absl::StrCat("slabcache_", name, is_counter ? "_total" : "");
    absl::StrAppend(&text_, "# HELP ", name_, " ", meaning, ".\n# TYPE ", name_,
                    is_counter ? " counter\n" : " gauge\n");
  }
  template <typename Number, typename... Labels>
  void Add(Number value, const Labels&... labels) {
    absl::StrAppend(&text_, name_, "{", file_, "," + labels..., "} ", value,
                    "\n");
  }
  std::string text() && { return std::move(text_); }

 private:
  const std::string file_;
  std::string name_;
  std::string text_;
};

}  // namespace

std::string PrometheusText(const Metrics& metrics) {
  const bool was_scanned = !metrics.memory.empty();
  Exposition text(metrics.file);
  text.Begin("info", false, "The cache's condition and policy");
  text.Add(1, Label("condition", metrics.condition),
           Label("eviction", metrics.eviction));
  text.Begin("limit_bytes", false, "The memory limit");
  text.Add(metrics.memory_limit);
  if (was_scanned)
    text.Begin("memory_bytes", false, "The memory limit, split by use");
  for (const auto& [use, bytes] : metrics.memory)
    text.Add(bytes, Label("use", use));
  if (metrics.has_counters) {
    text.Begin("misses", true, "Gets that found no item");
    text.Add(metrics.misses);
  }
  if (metrics.eviction_age_ms != 0) {
    text.Begin("eviction_age_seconds", false,
               "How long the items lately evicted had been stored");
    text.Add(static_cast<double>(metrics.eviction_age_ms) / 1000);
  }
  for (const auto& [name, member, is_counter, meaning] : kFigures) {
    if (is_counter && !metrics.has_counters) continue;
    if (member == &Figures::expired_items && !was_scanned) continue;
    text.Begin(name, is_counter, meaning);
    text.Add(metrics.total.*member);
    text.Begin(absl::StrCat("class_", name), is_counter, meaning);
    for (const auto& [id, chunk_size, figures] : metrics.classes) {
      text.Add(figures.*member, Label("class", absl::StrCat(id)),
               Label("chunk_size", absl::StrCat(chunk_size)));
    }
  }
  return std::move(text).text();
}

}  // namespace slabcache::metrics
