#include "launcher/run/stop_signals.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "launcher/console.hpp"

namespace convoy::launcher {
namespace {

std::atomic<bool> stop_signalled = false;

void wait_for_signals(sigset_t signals) {
  int number = 0;
  sigwait(&signals, &number);
  stop_signalled = true;
  if (number == SIGINT) console_log().notice("saving a checkpoint at the next step; Ctrl-C again quits without one");
  // Some tools send one signal twice, to the process and to its group.
  const auto deliberate = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (sigwait(&signals, &number) == 0) {
    if (number == SIGINT && std::chrono::steady_clock::now() > deliberate) std::_Exit(128 + SIGINT);
  }
}

}  // namespace

// A thread waits for them, since OpenCL drivers built on LLVM replace a program's handlers while they compile.
void catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  // Open MPI's launcher forwards SIGUSR2, and MPICH's SIGUSR1.
  for (const int number : {SIGTERM, SIGINT, SIGUSR1, SIGUSR2}) sigaddset(&signals, number);
  sigset_t blocked = signals;
  for (const int number : {SIGPIPE, SIGXFSZ}) sigaddset(&blocked, number);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  std::thread(wait_for_signals, signals).detach();
}

bool stop_was_signalled() { return stop_signalled; }

}  // namespace convoy::launcher
