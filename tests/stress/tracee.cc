#include "tests/stress/tracee.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace slabcache::testing {

Tracee::Tracee(const std::function<void()>& body)
    : child_([&body] {
        Expect(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0, "ptrace is permitted");
        body();
      }) {
  Expect(AwaitStop() == SIGSTOP, "the child reaches its first checkpoint");
  ptrace(PTRACE_SETOPTIONS, child_.pid(), 0, PTRACE_O_TRACESYSGOOD);
}

void Tracee::Checkpoint() { kill(getpid(), SIGSTOP); }

bool Tracee::Step() {
  ptrace(PTRACE_SINGLESTEP, child_.pid(), 0, 0);
  const int signal = AwaitStop();
  Expect(signal == SIGTRAP || signal == SIGSTOP, "the child does not crash");
  return signal == SIGTRAP;
}

void Tracee::RunToSystemCall(long number) {
  for (__ptrace_syscall_info call = {};
       call.op != PTRACE_SYSCALL_INFO_ENTRY ||
       static_cast<long>(call.entry.nr) != number;) {
    ptrace(PTRACE_SYSCALL, child_.pid(), 0, 0);
    AwaitReturn();
    ptrace(PTRACE_GET_SYSCALL_INFO, child_.pid(), sizeof call, &call);
  }
}

void Tracee::AwaitReturn() {
  Expect(AwaitStop() == (SIGTRAP | 0x80), "the child stops at a system call");
}

int Tracee::AwaitStop() {
  // Reaping is left to Child, which must know that the id is still the child's.
  siginfo_t news = {};
  waitid(P_PID, child_.pid(), &news, WSTOPPED | WEXITED | WNOWAIT);
  Expect(news.si_code == CLD_TRAPPED, "the child is alive");
  return news.si_status;
}

}  // namespace slabcache::testing
