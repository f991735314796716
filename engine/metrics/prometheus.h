#ifndef SLABCACHE_ENGINE_METRICS_PROMETHEUS_H_
#define SLABCACHE_ENGINE_METRICS_PROMETHEUS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/metrics/figures.h"

namespace slabcache::metrics {

struct ClassFigures {
  uint32_t id;
  uint64_t chunk_size;
  Figures figures;
};

struct Metrics {
  std::string_view file;  // Any bytes.
  std::string_view condition;
  std::string_view eviction;
  uint64_t memory_limit = 0;
  bool has_counters = true;
  uint64_t misses = 0;
  uint64_t eviction_age_ms = 0;  // 0 if it is not known.
  Figures total = {};
  std::vector<ClassFigures> classes = {};
  // The bytes for each use. Only a scan of every page finds these and the
  // expired items, so if this is empty, both are left out.
  std::vector<std::pair<std::string_view, uint64_t>> memory = {};
};

// In Prometheus's text format, version 0.0.4.
std::string PrometheusText(const Metrics& metrics);

}  // namespace slabcache::metrics

#endif  // SLABCACHE_ENGINE_METRICS_PROMETHEUS_H_
