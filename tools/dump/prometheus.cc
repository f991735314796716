#include "tools/dump/prometheus.h"

#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tools/common/escape.h"

namespace slabcache::tools::dump {
namespace {

class Exposition {
 public:
  explicit Exposition(std::string_view path)
      : file_(absl::StrReplaceAll(EscapeForTerminal(path),
                                  {{"\\", "\\\\"}, {"\"", "\\\""}})) {}

  void Begin(std::string_view name, bool is_counter, std::string_view meaning) {
    name_ = absl::StrCat("slabcache_", name, is_counter ? "_total" : "");
    absl::StrAppend(&text_, "# HELP ", name_, " ", meaning, ".\n# TYPE ", name_,
                    is_counter ? " counter\n" : " gauge\n");
  }
  // Each of the `labels` starts with a comma.
  void Add(uint64_t value, std::string_view labels = "") {
    absl::StrAppend(&text_, name_, "{file=\"", file_, "\"", labels, "} ", value,
                    "\n");
  }
  std::string text() && { return std::move(text_); }

 private:
  const std::string file_;
  std::string name_;
  std::string text_;
};

std::string Label(std::string_view name, const absl::AlphaNum& value) {
  return absl::StrCat(",", name, "=\"", value, "\"");
}

}  // namespace

std::string PrometheusText(const Report& report) {
  const Survey& survey = report.survey;
  Exposition metrics(report.path);
  metrics.Begin("info", false, "The cache's condition and policy");
  metrics.Add(1, Label("condition", ConditionName(survey.condition)) +
                     Label("eviction", EvictionName(survey.settings.eviction)));
  metrics.Begin("limit_bytes", false, "The memory limit");
  metrics.Add(survey.settings.memory_limit);
  metrics.Begin("memory_bytes", false, "The memory limit, split by use");
  for (int use = 0; use < kUseCount; ++use) {
    metrics.Add(survey.total.memory[use], Label("use", kUseNames[use]));
  }
  if (survey.has_counters) {
    metrics.Begin("misses", true, "Gets that found no item");
    metrics.Add(survey.misses);
  }
  for (const auto& [name, member, is_counter, meaning] : kFigures) {
    if (is_counter && !survey.has_counters) continue;
    metrics.Begin(name, is_counter, meaning);
    metrics.Add(survey.total.*member);
    metrics.Begin(absl::StrCat("class_", name), is_counter, meaning);
    for (const ClassUsage& usage : survey.classes) {
      metrics.Add(usage.*member, Label("class", usage.id) +
                                     Label("chunk_size", usage.chunk_size));
    }
  }
  return std::move(metrics).text();
}

}  // namespace slabcache::tools::dump
