#include <chrono>
#include <random>
#include <string>
#include <vector>

#include "doctest/doctest.h"
#include "tests/support/scratch.h"
#include "tools/common/chart.h"
#include "tools/common/escape.h"
#include "tools/common/line_reader.h"
#include "tools/common/table.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

using testing::ScratchFolder;

TEST_CASE("lines survive the buffer's edges") {
  constexpr size_t kLongest = 100'000;
  std::mt19937 random(1);
  std::vector<std::string> expected;
  std::string text;
  for (int i = 0; i < 3000; ++i) {
    const size_t size = i % 100 == 0 ? kLongest - random() % 2 : random() % 200;
    expected.emplace_back(size, static_cast<char>('a' + i % 26));
    text += expected.back() + (random() % 2 == 0 ? "\n" : "\r\n");
  }
  const ScratchFolder folder;
  LineReader reader(folder.Write("lines", text), kLongest);
  std::vector<std::string> lines;
  while (const auto line = reader.Next()) lines.emplace_back(*line);
  CHECK(reader.status().ok());
  CHECK((lines == expected));
  CHECK(reader.line_number() == expected.size());
}

TEST_CASE("the limit on a line counts neither its mark nor its ending") {
  const ScratchFolder folder;
  LineReader reader(folder.Write("lines", "\xef\xbb\xbfwxyz\r\nvwxyz\nz\n"), 4);
  CHECK((reader.Next() == "wxyz"));
  CHECK(!reader.Next());
  CHECK(reader.status().message().ends_with(
      "line 2: the line is longer than 4 bytes"));
  CHECK(!reader.Next());
}

TEST_CASE("escaping leaves only plain text") {
  CHECK(EscapeForTerminal("a \"b\"\\\t\x7f\xc2\x9bZ") ==
        R"(a "b"\\\t\x7f\xc2\x9bZ)");
  CHECK(EscapeForMarkup("<a b='&\"'>") == "&lt;a b=&#39;&amp;&quot;&#39;&gt;");
}

TEST_CASE("units") {
  CHECK(FormatBytes(0) == "0 B");
  CHECK(FormatBytes(1023) == "1023 B");
  CHECK(FormatBytes(1536) == "1.5 KiB");
  CHECK(FormatBytes(64 << 20) == "64 MiB");
  CHECK(FormatCount(999) == "999");
  CHECK(FormatCount(1234567) == "1,234,567");
  CHECK(FormatPercent(0.256) == "25.6%");
  CHECK(FormatDuration(std::chrono::milliseconds(250)) == "250 ms");
  CHECK(FormatDuration(std::chrono::minutes(195)) == "3.25 h");
}

TEST_CASE("a table lines up its columns") {
  Table table({{"name", Table::kLeft}, {"n"}});
  table.AddRow({"a", "100"});
  table.AddRow({"longer"});
  CHECK(table.ToString() == "name      n\na       100\nlonger\n");
}

TEST_CASE("a chart places its points, and its labels stay text") {
  Chart chart = {.logarithmic_x = true,
                 .series = {{"<b>", {{1, 0}, {10, 50}, {100, 100}}}}};
  const std::string svg = RenderSvg(chart);
  CHECK(svg.find("80.0,376.0 360.0,220.0 640.0,64.0") != std::string::npos);
  CHECK(svg.find("<b>") == std::string::npos);
  chart.series[0].points.resize(1);
  CHECK(RenderSvg(chart).find("points='360.0,376.0 '") != std::string::npos);
}

}  // namespace
}  // namespace slabcache::tools
