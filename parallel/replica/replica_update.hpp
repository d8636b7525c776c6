#pragma once

#include "core/optim/updater.hpp"
#include "parallel/replica/replica_plan.hpp"

namespace convoy::parallel {

// A replica's updaters, one for each stage. Clipping and the non-finite gate follow the whole gradient, so the stages
// swap their parts of its norm between measuring and applying.
class ReplicaUpdate {
 public:
  ReplicaUpdate(const config::Experiment& experiment, const Replica& replica, const ReplicaPlan& plan);

  const optim::Updater& of_stage(int stage) const { return updaters_[stage]; }

  void enqueue(Timeline& timeline);
  void set_state(const ir::StepState& state) const;
  void restart_from(int32_t updates) const;

 private:
  struct NormPart {
    int stage = 0;
    runtime::Buffer mailbox;
    std::vector<runtime::Buffer> places;  // in each stage's partials
    std::vector<runtime::Event> reads;
  };

  void share(NormPart& part) const;

  const Replica& replica_;
  std::vector<runtime::Buffer> states_;
  std::vector<optim::Updater> updaters_;
  std::vector<NormPart> norm_parts_;
};

}  // namespace convoy::parallel
