#include "tools/common/settings.h"

#include <stdexcept>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace slabcache::tools {

uint64_t ReadSetting(const Cache& cache, std::string_view name) {
  for (const Statistic& setting : cache.Stats("settings").value()) {
    uint64_t number = 0;
    if (setting.name == name && absl::SimpleAtoi(setting.value, &number)) {
      return number;
    }
  }
  throw std::logic_error(absl::StrCat("the cache has no setting ", name));
}

}  // namespace slabcache::tools
