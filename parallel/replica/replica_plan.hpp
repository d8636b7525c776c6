#pragma once

#include "core/data/feed/feed.hpp"
#include "parallel/replica/mailbox.hpp"

namespace convoy::parallel {

// A graph compiled for each stage of one replica, and the hand-overs between the stages.
class ReplicaPlan {
 public:
  enum class Use { training, inference };

  ReplicaPlan(const Replica& replica, const StagedGraph& graph, const plan::PlanOptions& options, Use use);

  const plan::Executable& stage(int stage) const { return stages_[stage]; }
  const plan::Executable& last_stage() const { return stages_.back(); }
  data::FeedTargets feed_targets() const;
  uint64_t device_bytes(int stage) const { return stages_[stage].device_bytes() + mailbox_bytes_[stage]; }

  // `turn` counts the replica's micro-batches. Receiving leaves the mailbox as it is, so it can be done again.
  void send(int stage, Pass pass, int turn);
  void receive(int stage, Pass pass, int turn);

 private:
  struct Route {
    Crossing crossing;
    runtime::Buffer source, target;
    std::vector<Mailbox> mailboxes;  // one for each micro-batch on the way
  };

  std::vector<plan::Executable> stages_;
  std::vector<Route> routes_;
  std::vector<uint64_t> mailbox_bytes_;
};

}  // namespace convoy::parallel
