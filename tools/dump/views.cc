#include "tools/dump/views.h"

#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/metrics/prometheus.h"
#include "engine/status_macros.h"
#include "tools/common/escape.h"
#include "tools/dump/html.h"
#include "tools/dump/json.h"
#include "tools/dump/text.h"

namespace slabcache::tools::dump {
namespace {

using inspection::Values;

// Shows the requested view of one opening of the file.
class Viewer {
 public:
  Viewer(const DumpRequest& request, const Inspector& inspector, Output& output)
      : request_(request),
        inspector_(inspector),
        output_(output),
        screen_(output) {}

  absl::Status Show() {
    if (request_.class_id) return ShowClass(*request_.class_id);
    if (request_.page) return ShowPage(*request_.page);
    if (request_.key) return ShowKey(*request_.key);
    if (request_.keys) return ShowKeys();
    if (request_.check) return ShowCheck();
    SLABCACHE_ASSIGN_OR_RETURN(const Report report, MakeReport());
    ShowReport(report);
    return absl::OkStatus();
  }

  absl::StatusOr<Report> MakeReport() const {
    const Survey::Scope scope = {
        .list_pages = request_.html,
        .count_keys = !request_.no_keys && !request_.prometheus &&
                      (request_.json || !request_.histograms)};
    SLABCACHE_ASSIGN_OR_RETURN(Survey survey, Survey::Take(inspector_, scope));
    Report report = {request_.path, std::move(survey),
                     inspector_.ReadRecoveries(),
                     inspector_.MillisecondsUntilFlush()};
    if (!request_.prometheus) {
      report.advice = Advise(inspector_, report.survey);
    }
    return report;
  }

  void ShowReport(const Report& report) {
    if (request_.json) return output_.Write(SummaryJson(report));
    if (request_.html) return output_.Write(HtmlPage(report));
    if (request_.prometheus)
      return output_.Write(PrometheusText(report.ToMetrics()));
    if (request_.watch) output_.Write(screen_.Refresh());
    if (request_.prefixes)
      return output_.Write(KeysText(report.survey, screen_));
    const Rows rows = request_.all_classes ? Rows::kAll : Rows::kOneScreen;
    output_.Write(request_.histograms ? HistogramsText(report.survey, screen_)
                                      : SummaryText(report, screen_, rows));
  }

 private:
  static absl::Status CheckRange(std::string_view name, uint32_t number,
                                 uint32_t first, uint32_t last) {
    if (number >= first && number <= last) return absl::OkStatus();
    return absl::OutOfRangeError(absl::StrCat("there is no ", name, " ", number,
                                              "; they run from ", first, " to ",
                                              last));
  }

  Values values() const {
    return request_.values ? Values::kIncluded : Values::kOmitted;
  }

  absl::Status ShowClass(uint32_t id) {
    SLABCACHE_RETURN_IF_ERROR(
        CheckRange("class", id, 1, inspector_.settings().last_class()));
    SLABCACHE_ASSIGN_OR_RETURN(
        const Survey survey,
        Survey::Take(inspector_, {.only_class = id, .list_pages = true}));
    output_.Write(request_.json ? ClassJson(survey)
                                : ClassText(survey, screen_));
    return absl::OkStatus();
  }

  absl::Status ShowPage(PageId page) {
    SLABCACHE_RETURN_IF_ERROR(
        CheckRange("page", page, 0, inspector_.settings().page_count - 1));
    const PageMap map = MapPage(inspector_, page);
    output_.Write(request_.json ? PageJson(map) : PageText(map, screen_));
    return map.damage;
  }

  absl::Status ShowKey(std::string_view key) {
    const absl::StatusOr<inspection::Record> record =
        inspector_.FindRecord(key, values());
    if (!record.ok()) {
      return {record.status().code(),
              absl::StrCat(record.status().message(), HintIfPasted(key))};
    }
    output_.Write(request_.json ? RecordJson(*record) : RecordText(*record));
    return absl::OkStatus();
  }

  absl::Status ShowKeys() {
    return inspector_.ListRecords(
        request_.prefix, values(), [&](const inspection::Record& record) {
          if (request_.json) {
            output_.Write(RecordJson(record));
          } else {
            output_.Write(EscapeForTerminal(record.key));
            if (record.value)
              output_.Print("\t", EscapeForTerminal(*record.value));
            output_.Write("\n");
          }
          return output_.ok();
        });
  }

  absl::Status ShowCheck() {
    SLABCACHE_ASSIGN_OR_RETURN(const inspection::CheckResult result,
                               inspector_.Check());
    output_.Write(CheckText(result));
    return absl::OkStatus();
  }

  const DumpRequest& request_;
  const Inspector& inspector_;
  Output& output_;
  const Screen screen_;
};

// Opens the file anew for each frame, since its condition may have changed.
absl::Status Watch(const DumpRequest& request, Output& output) {
  using Clock = std::chrono::steady_clock;
  std::optional<Survey> earlier;
  Clock::time_point earlier_time;
  for (uint64_t frame = 1;; ++frame) {
    SLABCACHE_ASSIGN_OR_RETURN(const Inspector inspector,
                               Inspector::Open(request.path));
    Viewer viewer(request, inspector, output);
    SLABCACHE_ASSIGN_OR_RETURN(Report report, viewer.MakeReport());
    const Clock::time_point time = Clock::now();
    if (earlier && earlier->has_counters && report.survey.has_counters) {
      report.change = Compare(*earlier, report.survey, time - earlier_time);
    }
    viewer.ShowReport(report);
    if (!output.Flush().ok() || frame == request.frames)
      return absl::OkStatus();
    earlier = std::move(report.survey);
    earlier_time = time;
    std::this_thread::sleep_for(
        std::chrono::duration<double>(request.interval_seconds));
  }
}

absl::Status ShowOnce(const DumpRequest& request, Output& output) {
  SLABCACHE_ASSIGN_OR_RETURN(const Inspector inspector,
                             Inspector::Open(request.path));
  return Viewer(request, inspector, output).Show();
}

}  // namespace

absl::Status RunDump(const DumpRequest& request, Output& output) {
  const absl::Status status =
      request.watch ? Watch(request, output) : ShowOnce(request, output);
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(request.path, ": ", status.message())};
}

}  // namespace slabcache::tools::dump
