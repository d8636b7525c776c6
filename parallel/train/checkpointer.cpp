#include "parallel/train/checkpointer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "parallel/checkpoint/checkpoint_folder.hpp"
#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {
namespace {

// Finite gradients can still overflow in the update.
void require_finite(const base::NamedTensors& tensors, int64_t step) {
  for (const auto& [name, tensor] : tensors) {
    if (std::all_of(tensor.values.begin(), tensor.values.end(), [](float x) { return std::isfinite(x); })) continue;
    throw base::RunError(fmt::format(
        "step {}: {} is not finite (NaN or infinity), so no checkpoint was saved; the likely cause is too high an "
        "optimizer.lr",
        step, name));
  }
}

}  // namespace

Checkpointer::Checkpointer(const JobContext& job, const TrainStep& train_step, std::filesystem::path folder,
                           Checkpoint constant)
    : job_(job),
      communicator_(job.communicator->duplicate()),
      folder_(std::move(folder)),
      constant_(std::move(constant)) {
  for (int replica = 0; replica < std::ssize(train_step.replicas().all); ++replica) {
    snapshots_.emplace_back(train_step.replicas().all[replica], job.topology.first_replica + replica == 0);
  }
}

void Checkpointer::save(const RunProgress& progress) {
  wait();
  for (Snapshot& snapshot : snapshots_) snapshot.take();
  thread_.post([this, progress] {
    if (job_.topology.replicas() > 1) compare_replicas(progress.steps_done);
    if (communicator_->rank() == 0) write(progress);
  });
}

// Devices of different kinds may round the update differently, so each replica is held to the first of its kind.
void Checkpointer::compare_replicas(int64_t step) const {
  std::vector<uint64_t> mine;
  for (const Snapshot& snapshot : snapshots_) mine.push_back(snapshot.weights_checksum());
  const std::vector<uint64_t> all = gather_values(*communicator_, mine);
  const std::vector<ReplicaPlace>& places = job_.topology.places;
  std::map<std::string, size_t> first_of_kind;
  for (size_t replica = 0; replica < all.size(); ++replica) {
    const size_t first = first_of_kind.try_emplace(job_.topology.kinds_of_replica[replica], replica).first->second;
    if (all[replica] == all[first]) continue;
    throw base::RunError(fmt::format(
        "step {}: the weights of replica {} ({}, device {}) differ from those of replica {}, so no checkpoint was "
        "saved; a device or its memory may be faulty, so run `convoy devices --self-test` there, and then resume",
        step, replica, name_rank(places[replica].rank, places[replica].host), places[replica].device_number, first));
  }
}

void Checkpointer::write(const RunProgress& progress) const {
  Checkpoint checkpoint = constant_;
  checkpoint.progress = progress;
  checkpoint.weights = snapshots_.front().weights();
  checkpoint.optimizer = snapshots_.front().optimizer_state();
  require_finite(checkpoint.weights, progress.steps_done);
  save_checkpoint(folder_, std::move(checkpoint));
}

}  // namespace convoy::parallel
