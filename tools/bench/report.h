// Results, as Markdown on standard output.
#ifndef SLABCACHE_TOOLS_BENCH_REPORT_H_
#define SLABCACHE_TOOLS_BENCH_REPORT_H_

#include <string>
#include <string_view>
#include <vector>

namespace slabcache::tools {

using Row = std::vector<std::string>;

void PrintHeading(std::string_view title);
void PrintParagraph(std::string_view text);
// The first row holds the headings. With no other, nothing is printed.
void PrintTable(const std::vector<Row>& rows);
// Goes to standard error, so that the Markdown stays clean.
void PrintProgress(std::string_view text);

// Figures beside their targets. Figures are compared before rounding.
class Targets {
 public:
  void AtLeast(std::string measure, double figure, double target,
               int decimals = 2);
  void AtMost(std::string measure, double figure, double target,
              int decimals = 2);
  void Print() const { PrintTable(rows_); }

 private:
  std::vector<Row> rows_ = {{"Measure", "Figure", "Target", "Met"}};
};

// The processor, memory, kernel and huge-page settings.
std::string DescribeMachine();

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_REPORT_H_
