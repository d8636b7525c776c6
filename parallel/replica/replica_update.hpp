#pragma once

#include "parallel/replica/replica_plan.hpp"

namespace convoy::parallel {

// A replica's update, planned for each stage. Clipping and the non-finite gate follow the whole gradient, so the stages
// swap their parts of its norm between measuring and applying.
class ReplicaUpdate {
 public:
  // The replica's optimizer must have been started.
  ReplicaUpdate(JobContext& job, const Replica& replica, const ReplicaPlan& plan);

  const plan::Executable& of_stage(int stage) const { return updates_[stage]; }

  void enqueue(Timeline& timeline);
  void set_state(const ir::StepState& state) const;

 private:
  struct NormPart {
    int stage = 0;
    Mailbox mailbox;
    std::vector<runtime::Buffer> places;  // in each stage's partials
  };

  void enqueue_segment(size_t segment, Timeline& timeline) const;
  void share(NormPart& part) const;

  const Replica& replica_;
  std::vector<runtime::Buffer> states_;  // by stage
  std::vector<plan::Executable> updates_;
  std::vector<NormPart> norm_parts_;
};

}  // namespace convoy::parallel
