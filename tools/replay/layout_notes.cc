#include "tools/replay/layout_notes.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace slabcache::tools::replay {

std::vector<std::string> UnusedColumns(const Layout& layout,
                                       const Sample& sample) {
  const Fields& header = sample.header();
  std::vector<std::string> names;
  for (size_t position = 0; position < layout.width; ++position) {
    const bool is_padding =
        position < header.size() && header[position].empty();
    if (!layout.Uses(position) && !is_padding)
      names.push_back(sample.Name(position));
  }
  return names;
}

std::vector<std::string> DescribeLayout(const Layout& layout,
                                        const Sample& sample,
                                        const TraceOptions& options) {
  std::vector<std::string> notes;
  const bool lists_columns = layout.width > 1 && !layout.is_twitter;
  // A header that the next note quotes was not skipped.
  const size_t skipped =
      layout.preamble_lines - (lists_columns && !sample.header().empty());
  if (skipped > 0) {
    notes.push_back(absl::StrCat(
        "skipped ", skipped, skipped == 1 ? " line" : " lines", " at the top"));
  }
  if (layout.Has(kSize) && options.value_size) {
    notes.emplace_back(
        "the trace has sizes, so --value-size counts only with --size-column "
        "none");
  }
  if (!lists_columns) return notes;

  std::vector<std::string> uses;
  for (const Role role : kRoles) {
    if (!layout.Has(role)) continue;
    uses.push_back(absl::StrCat(sample.Name(*layout.positions[role]),
                                " as the ", kRoleTraits[role].name));
  }
  notes.push_back("read " + absl::StrJoin(uses, ", "));
  if (const auto unused = UnusedColumns(layout, sample); !unused.empty()) {
    notes.back() += "; left out " + absl::StrJoin(unused, ", ");
  }
  if (!layout.Has(kSize) && !options.value_size) {
    notes.push_back(absl::StrCat("with no --size-column, each value has ",
                                 kDefaultValueSize, " bytes"));
  }
  return notes;
}

}  // namespace slabcache::tools::replay
