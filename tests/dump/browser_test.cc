// The HTML page in Chromium. A script that is appended to it uses the page as a
// person would, and reports what it sees.
#include <unistd.h>

#include <filesystem>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/dump/fixture.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

constexpr char kListener[] = R"(<!doctype html><script>
const troubles = [];
addEventListener("error", (event) => troubles.push(event.message), true);
addEventListener("securitypolicyviolation", (event) => troubles.push(event.blockedURI));
</script>)";

constexpr char kVisitor[] =
    R"(<script>addEventListener("load", () => setTimeout(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const sortByPages = () => {
    all("th button").find((button) => button.textContent === "Pages").click();
    return all("#classes tbody tr").map((row) => row.cells[2].textContent).join();
  };
  const [map] = all("#map");
  const pointAtFirstPage = () => {
    const { x, y } = map.getBoundingClientRect();
    map.dispatchEvent(new MouseEvent("mousemove", { clientX: x + 3, clientY: y + 3 }));
    return all("#tip")[0].textContent;
  };
  const pixels = map.getContext("2d").getImageData(0, 0, map.width, map.height);
  const seen = {
    file: all("#file")[0].textContent,
    images: all("img").length,
    payloadWidth: all("#split div")[0].offsetWidth / all("#split")[0].offsetWidth,
    colors: new Set(new Uint32Array(pixels.data.buffer).filter((pixel) => pixel >>> 24 === 255)).size,
    bars: all("#sizes rect").length,
    boundaries: all("#sizes .boundary").length,
    descending: sortByPages(),
    ascending: sortByPages(),
    firstByClass: pointAtFirstPage(),
    firstByAddress: (all("#by-address")[0].click(), pointAtFirstPage()),
    recoveries: all("#recoveries")[0].offsetHeight ? all("#recoveries")[0].innerText : "hidden",
    prefixes: all("#prefixes td:first-child").map((cell) => cell.textContent).join(),
    largest: all("#largest td")[0]?.textContent ?? "",
    requests: performance.getEntriesByType("resource").length,
    troubles: troubles.join(),
  };
  const escape = (letter) => "\\u00" + letter.charCodeAt().toString(16);
  document.documentElement.textContent = `@@${JSON.stringify(seen).replace(/[<>&]/g, escape)}@@`;
}));</script>)";

Document Visit(const std::string& cache_path) {
  const Outcome page = RunSlabcache({"dump", cache_path, "--html"});
  REQUIRE(page.errors == "");
  const ScratchFolder folder;
  Arguments arguments = {
      "env",
      "HOME=" + folder.Path(""),
      "chromium",
      "--headless",
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--user-data-dir=" + folder.Path("profile"),
      "--virtual-time-budget=1000",
      "--dump-dom",
      "file://" +
          folder.Write("page.html", kListener + page.output + kVisitor)};
  if (geteuid() == 0) arguments.push_back("--no-sandbox");
  const Outcome browser = RunProgram(arguments);
  const std::vector<std::string> parts = absl::StrSplit(browser.output, "@@");
  REQUIRE_MESSAGE(parts.size() == 3, browser.errors);
  const Document seen(parts[1]);
  CHECK(seen.Text("/troubles") == "");
  CHECK(seen["/requests"] == 0);
  return seen;
}

TEST_CASE("the page draws the cache, sorts its table, and fetches nothing") {
  const Specimen file;
  Cache cache = file.Open(
      {.memory_limit = kMiB, .growth_factor = 2, .min_chunk_size = 256});
  // The three classes take 9, 10 and 2 pages, which sort otherwise as text.
  for (const auto& [size, count] :
       {std::pair{200, 270}, {400, 150}, {900, 12}}) {
    for (int i = 0; i < count; ++i) {
      REQUIRE(cache.Set(absl::StrCat(size + i * 1000 + 1'000'000),
                        std::string(size, 'v')));
    }
  }
  const std::string folder = file.path() + "<!--<script><";
  std::filesystem::create_directory(folder);
  const std::string path = folder + "/script><img src=x onerror=oops()>&amp;";
  std::filesystem::create_symlink(file.path(), path);

  const Document seen = Visit(path);
  CHECK(seen.Text("/file") == path);
  CHECK(seen["/images"] == 0);
  CHECK(std::stod(seen.Text("/payloadWidth")) * kMiB ==
        doctest::Approx(file.Json()["/memory/payload"]).epsilon(0.02));
  CHECK(seen["/colors"] == 3 + 3);  // And index, bookkeeping and unused.
  CHECK(seen["/bars"] == 3);
  CHECK(seen["/boundaries"] == 3);
  CHECK(seen.Text("/descending") == "10,9,2");
  CHECK(seen.Text("/ascending") == "2,9,10");
  CHECK(seen.Text("/firstByClass")
            .ends_with("class 1, 256 B\n32 of 32 chunks used"));
  CHECK(seen.Text("/firstByAddress") == "page 0: bookkeeping");
  CHECK(seen.Text("/recoveries") == "hidden");
}

TEST_CASE("the page lists recoveries, with a place from the file as text") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = kMiB});
  RecoverAsInconsistent(file, cache, "</script><img src=x>");
  const Document seen = Visit(file.path());
  CHECK(seen["/images"] == 0);
  const std::string& text = seen.Text("/recoveries");
  CHECK(text.starts_with("Recoveries 1 since the cache was created"));
  CHECK(text.ends_with("a consistency check failed at </script><img src=x>:7"));
}

TEST_CASE("the page shows groups of keys and the largest items as text") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = kMiB});
  for (int i = 0; i < 20; ++i) {
    REQUIRE(cache.Set(absl::StrCat("</script><img src=x>", i),
                      std::string(i, 'v')));
  }
  const Document seen = Visit(file.path());
  CHECK(seen["/images"] == 0);
  CHECK(seen.Text("/prefixes") == "</script><img src=x>*");
  CHECK(seen.Text("/largest") == "</script><img src=x>19");
}

TEST_CASE("the page of an empty snapshot draws too") {
  const Specimen file;
  REQUIRE(Cache::Open().value().Snapshot(file.path()));
  CHECK(Visit(file.path())["/bars"] == 0);
}

}  // namespace
}  // namespace slabcache::testing
