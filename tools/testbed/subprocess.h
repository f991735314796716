// Real programs as child processes. A failure of the plumbing itself throws.
#ifndef SLABCACHE_TOOLS_TESTBED_SUBPROCESS_H_
#define SLABCACHE_TOOLS_TESTBED_SUBPROCESS_H_

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace slabcache::testing {

// For a test that has data = ["//tools:slabcache"].
inline constexpr char kCommandPath[] = "tools/slabcache";

struct Outcome {
  int exit_code;  // As a shell reports it: 128 + N after signal N.
  std::string output;
  std::string errors;
};

// A program on pipes. It dies with this object, or with the creating thread.
class Subprocess {
 public:
  enum Attachment { kPipes, kTerminal };

  // Looks for arguments[0] on PATH. With kTerminal, all three streams are one
  // pseudo-terminal that echoes and translates nothing.
  explicit Subprocess(std::vector<std::string> arguments,
                      Attachment attachment = kPipes);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  // Collects output meanwhile, so neither side blocks the other. Input that the
  // program no longer takes is dropped.
  void Write(std::string_view input);
  // The output up to and including `ending`, or all of it if the program ends.
  std::string ReadUntil(std::string_view ending);
  // As when the next program of a pipeline exits.
  void CloseOutput();
  void Signal(int signal) const;
  // Returns once the program has stopped. SIGCONT resumes it.
  void Pause() const;
  // Ends the input, and waits for the program and the rest of its output.
  Outcome Finish();

 private:
  void Exchange(std::string_view& input);

  pid_t pid_;
  int input_ = -1;
  int output_ = -1;
  int errors_ = -1;
  Outcome outcome_ = {};
};

Outcome RunProgram(std::vector<std::string> arguments,
                   std::string_view input = "");

// Runs `slabcache ARGUMENTS`.
Outcome RunSlabcache(std::vector<std::string> arguments,
                     std::string_view input = "");

}  // namespace slabcache::testing

#endif  // SLABCACHE_TOOLS_TESTBED_SUBPROCESS_H_
