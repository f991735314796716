#include "tests/sharing/tripwire.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <exception>
#include <utility>

#include "tests/sharing/child.h"

namespace slabcache::testing {
namespace {

std::atomic<const Tripwire*> armed = nullptr;

}  // namespace

Tripwire::Tripwire(std::string_view contents, std::function<void()> action)
    : action_(std::move(action)),
      size_(contents.size()),
      page_size_(getpagesize()),
      pages_(static_cast<char*>(mmap(nullptr, 2 * page_size_,
                                     PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
  Expect(pages_ != MAP_FAILED, "there is memory for a tripwire");
  contents.copy(data(), size_);
  armed = this;
  struct sigaction handler = {};
  handler.sa_handler = OnFault;
  // The handler runs once, so a real crash is still a crash.
  handler.sa_flags = SA_RESETHAND;
  sigaction(SIGSEGV, &handler, nullptr);
  mprotect(pages_ + page_size_, page_size_, PROT_NONE);
}

Tripwire::~Tripwire() {
  std::signal(SIGSEGV, SIG_DFL);
  munmap(pages_, 2 * page_size_);
}

bool Tripwire::tripped() const { return armed != this; }

void Tripwire::OnFault(int) {
  const int interrupted_errno = errno;
  const Tripwire& wire = *armed.exchange(nullptr);
  mprotect(wire.pages_, 2 * wire.page_size_, PROT_READ | PROT_WRITE);
  try {
    wire.action_();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "in a signal handler, %s\n", error.what());
    _exit(1);
  }
  errno = interrupted_errno;
}

}  // namespace slabcache::testing
