#pragma once

#include <map>
#include <optional>

#include "parallel/replica/replicas.hpp"
#include "parallel/setup/pinned_window.hpp"

namespace convoy::parallel {

// Carries a value from one stage of a replica to others. No buffer may be touched by two devices, since drivers then
// move it behind our back, and some lose writes. So between devices the value passes through pinned host memory.
class Mailbox {
 public:
  Mailbox(const Replica& replica, int sender, const std::vector<int>& receivers, size_t bytes);

  // Each waits on the host for the copies that must come first, since events do not reach across contexts.
  void send(const runtime::Buffer& from);
  // It leaves the mailbox as it is, so it can be done again.
  void receive(int stage, const runtime::Buffer& to);

 private:
  struct Receiver {
    size_t view = 0;
    runtime::Event received;
  };

  const Replica* replica_;
  int sender_;
  std::map<int, Receiver> receivers_;  // by stage
  runtime::Event sent_;
  runtime::Buffer own_copy_;  // in place of the window, where a stage sends only to itself
  std::optional<PinnedWindow> window_;
};

}  // namespace convoy::parallel
