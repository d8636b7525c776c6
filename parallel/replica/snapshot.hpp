#pragma once

#include "parallel/replica/replicas.hpp"

namespace convoy::parallel {

// A copy in pinned memory of one replica's weights, and perhaps of its optimizer's state.
class Snapshot {
 public:
  Snapshot(const Replica& replica, bool with_optimizer);

  // Enqueues the copying behind the steps so far. The rest wait for it, and may run on another thread.
  void take();
  uint64_t weights_checksum() const;
  base::NamedTensors weights() const { return tensors_of({}); }
  base::NamedTensors optimizer_state() const;

 private:
  struct Array {
    int stage = 0;
    std::string slot;  // empty for the weights
    runtime::Buffer buffer;
    runtime::PinnedMemory copy;
  };

  void wait() const;
  base::NamedTensors tensors_of(const std::string& slot) const;

  const Replica& replica_;
  std::vector<Array> arrays_;  // those of one stage and slot are in the order of their buckets
  std::vector<runtime::Event> taken_;
};

}  // namespace convoy::parallel
