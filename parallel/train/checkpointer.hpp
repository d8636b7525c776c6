#pragma once

#include "parallel/checkpoint/checkpoint.hpp"
#include "parallel/replica/snapshot.hpp"

namespace convoy::parallel {

// Saves off the training path: the devices only copy to pinned memory. A thread then compares all the job's replicas,
// and on rank 0 writes the file.
class Checkpointer {
 public:
  // Collective. `constant` holds all but the progress and the tensors.
  Checkpointer(const JobContext& job, const TrainStep& train_step, std::filesystem::path folder, Checkpoint constant);

  // Collective. Waits only for the save before it.
  void save(const RunProgress& progress);
  // These throw what went wrong in a save.
  void poll() { thread_.throw_if_failed(); }
  void wait() { thread_.wait(); }

 private:
  void compare_replicas(int64_t step) const;
  void write(const RunProgress& progress) const;

  const JobContext& job_;
  const std::shared_ptr<Communicator> communicator_;
  const std::filesystem::path folder_;
  const Checkpoint constant_;
  std::vector<Snapshot> snapshots_;
  Worker thread_;
};

}  // namespace convoy::parallel
