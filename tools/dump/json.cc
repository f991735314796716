#include "tools/dump/json.h"

#include <cmath>

#include "nlohmann/json.hpp"
#include "tools/common/escape.h"
#include "tools/dump/recoveries.h"
#include "tools/keys/key_groups.h"

namespace slabcache::tools::dump {
namespace {

using Json = nlohmann::ordered_json;

std::string Line(const Json& json) { return json.dump() + "\n"; }

void AddUsage(const Usage& usage, int uses, const Survey& survey, Json& json) {
  for (const Figure& figure : kFigures) {
    const bool is_known = survey.has_counters || !figure.is_counter;
    json[figure.name] = is_known ? Json(usage.*figure.member) : Json();
  }
  json["fill"] = usage.fill();
  json["waste"] = usage.waste();
  for (int use = 0; use < uses; ++use) {
    json["memory"][kUseNames[use]] = usage.memory[use];
  }
}

Json Class(const ClassUsage& usage, const Survey& survey) {
  Json json = {{"class", usage.id},
               {"chunk_size", usage.chunk_size},
               {"chunks_per_page", usage.chunks_per_page}};
  AddUsage(usage, kIndex, survey, json);
  return json;
}

void AddHistograms(const Survey& survey, Json& json) {
  constexpr uint64_t kStepsPerDoubling = 16;
  Json& sizes = json["sizes"] = Json::array();
  for (const auto& range : survey.sizes.Ranges(kStepsPerDoubling)) {
    if (range.items == 0) continue;
    sizes.push_back({{"above", range.above},
                     {"up_to", range.up_to},
                     {"items", range.items}});
  }
  Json& ttls = json["ttls"];
  auto add = [&ttls](std::string_view name, uint64_t items) {
    ttls.push_back({{"range", name}, {"items", items}});
  };
  add("expired", survey.total.expired_items);
  for (size_t range = 0; range < kTtlRanges.size(); ++range) {
    add(kTtlRanges[range].name, survey.ttls.items[range]);
  }
  add("never", survey.ttls.never);
}

Json Group(const GroupUsage& group) {
  Json json = {{"prefix", keys::PrefixOf(group.pattern)},
               {"pattern", group.pattern},
               {"is_remainder", group.is_remainder},
               {"items", group.items},
               {"bytes", group.bytes},
               {"expired_items", group.expired_items},
               {"items_without_ttl", group.items_without_ttl},
               {"ttl_ms", nullptr}};
  if (group.expiring_items() > 0) {
    json["ttl_ms"] = {
        {"min", group.least_ttl_ms},
        {"mean", std::llround(group.sum_of_ttls_ms / group.expiring_items())},
        {"max", group.greatest_ttl_ms}};
  }
  return json;
}

void AddKeys(const KeyUsage& usage, Json& json) {
  Json& prefixes = json["prefixes"] = Json::array();
  for (const GroupUsage& group : usage.groups) prefixes.push_back(Group(group));
  Json& largest = json["largest"] = Json::array();
  for (const auto& [key, bytes, ttl_ms] : usage.largest) {
    largest.push_back({{"key", EscapeForTerminal(key)},
                       {"bytes", bytes},
                       {"ttl_ms", ttl_ms}});
  }
}

Json Rates(const Change& change) {
  Json json = {{"misses", change.PerSecond(change.misses)}};
  for (const Figure& figure : kFigures) {
    if (!figure.is_counter) continue;
    json[figure.name] = change.PerSecond(change.total.*figure.member);
  }
  return json;
}

Json Recoveries(const inspection::Recoveries& recoveries) {
  Json latest = Json::array();
  for (const inspection::Recovery& recovery : recoveries.latest) {
    const RecoveryWords words = WordsFor(recovery);
    latest.push_back(
        {{"time", words.time},
         {"reason", words.reason},
         {"place", words.place.empty() ? Json() : Json(words.place)},
         {"description", words.description}});
  }
  return {{"count", recoveries.count}, {"latest", latest}};
}

Json Summary(const Report& report) {
  const Survey& survey = report.survey;
  const inspection::Settings& settings = survey.settings;
  Json json = {{"file", EscapeForTerminal(report.path)},
               {"condition", ConditionName(survey.condition)}};
  json["settings"] = {{"memory_limit", settings.memory_limit},
                      {"growth_factor", settings.growth_factor},
                      {"min_chunk_size", settings.min_chunk_size},
                      {"max_value_size", settings.max_value_size},
                      {"page_size", settings.page_size},
                      {"eviction", EvictionName(settings.eviction)}};
  json["misses"] = survey.has_counters ? Json(survey.misses) : Json();
  json["eviction_age_ms"] =
      survey.eviction_age_ms != 0 ? Json(survey.eviction_age_ms) : Json();
  json["flush_in_ms"] = report.flush_in_ms ? Json(*report.flush_in_ms) : Json();
  AddUsage(survey.total, kUseCount, survey, json);
  if (report.change) json["per_second"] = Rates(*report.change);
  Json& classes = json["classes"] = Json::array();
  for (const ClassUsage& usage : survey.classes) {
    classes.push_back(Class(usage, survey));
  }
  AddKeys(survey.keys, json);
  AddHistograms(survey, json);
  Json& advice = json["advice"];
  if (report.advice) {
    advice = {{"growth_factor", report.advice->growth_factor},
              {"min_chunk_size", report.advice->min_chunk_size},
              {"gain", report.advice->gain()},
              {"capacity", report.advice->capacity},
              {"advised_capacity", report.advice->advised_capacity}};
  }
  json["recoveries"] = Recoveries(report.recoveries);
  return json;
}

}  // namespace

std::string SummaryJson(const Report& report) { return Line(Summary(report)); }

std::string DrawingJson(const Report& report) {
  Json json = Summary(report);
  const inspection::Settings& settings = report.survey.settings;
  json["options"] = FormatOptions(settings);
  json["diagnosis"] = report.Diagnosis();
  json["recommendation"] = report.Recommendation();
  for (ClassId id = 1; id <= settings.last_class(); ++id) {
    json["chunk_sizes"].push_back(settings.classes[id].chunk_size);
  }
  Json& pages = json["page_map"];
  for (const PageUsage& page : report.survey.pages) {
    pages.push_back(page.use == kPayload ? Json{page.id, page.used_chunks}
                                         : Json(kUseNames[page.use]));
  }
  return Line(json);
}

std::string ClassJson(const Survey& survey) {
  Json json = Class(survey.classes.front(), survey);
  AddHistograms(survey, json);
  Json& pages = json["page_list"] = Json::array();
  for (const PageUsage& page : survey.pages) {
    pages.push_back({{"page", page.page}, {"used_chunks", page.used_chunks}});
  }
  return Line(json);
}

std::string PageJson(const PageMap& map) {
  if (map.use != kPayload) {
    return Line({{"page", map.page}, {"use", kUseNames[map.use]}});
  }
  return Line({{"page", map.page},
               {"use", "items"},
               {"class", map.id},
               {"chunk_size", map.chunk_size},
               {"chunks", map.chunks}});
}

std::string RecordJson(const inspection::Record& record) {
  // Tokens pass 2^53, where many readers of JSON round numbers.
  Json json = {{"key", EscapeForTerminal(record.key)},
               {"class", record.id},
               {"page", record.page},
               {"chunk", record.position},
               {"size", record.item.size},
               {"flags", record.item.flags},
               {"cas", std::to_string(record.item.cas)},
               {"ttl_ms", record.item.ttl_ms}};
  if (record.value) json["value"] = EscapeForTerminal(*record.value);
  return Line(json);
}

}  // namespace slabcache::tools::dump
