// Prints a line for each test case that doctest::skip() leaves out, for
// `./dev test` to list and count. Every test program links it.
#include <cstdio>

#include "doctest/doctest.h"

namespace slabcache::testing {
namespace {

class SkipListener : public doctest::IReporter {
 public:
  explicit SkipListener(const doctest::ContextOptions&) {}

  void test_case_skipped(const doctest::TestCaseData& test) override {
    // doctest also calls this for the cases that a filter leaves out.
    if (!test.m_skip) return;
    std::printf("SKIPPED: %s: %s\n", test.m_file.c_str(), test.m_name);
    std::fflush(stdout);
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats&) override {}
  void test_case_start(const doctest::TestCaseData&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_end(const doctest::CurrentTestCaseStats&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}
};

REGISTER_LISTENER("skips", /*priority=*/0, SkipListener);

}  // namespace
}  // namespace slabcache::testing
