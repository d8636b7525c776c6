#include "parallel/replica/replica_plan.hpp"

namespace convoy::parallel {

ReplicaPlan::ReplicaPlan(const Replica& replica, const StagedGraph& graph, const plan::PlanOptions& options, Use use) {
  for (const Stage& stage : replica) {
    mailbox_bytes_.push_back(mailbox_bytes(graph, static_cast<int>(stages_.size())));
    const plan::DeviceParameters& parameters = use == Use::training ? stage.parameters : stage.model();
    stages_.push_back(plan::Executable::compile(graph.graphs[stages_.size()], stage.device, parameters, options));
  }
  for (const Crossing& crossing : graph.crossings) {
    Route route{crossing, stages_[crossing.from].buffer(crossing.value), stages_[crossing.to].buffer(crossing.value)};
    const size_t bytes = graph.graphs[crossing.from].values[crossing.value].bytes();
    while (route.mailboxes.size() < mailbox_count(graph, crossing)) {
      route.mailboxes.emplace_back(replica, crossing.from, std::vector{crossing.to}, bytes);
    }
    routes_.push_back(std::move(route));
  }
}

data::FeedTargets ReplicaPlan::feed_targets() const {
  const plan::Executable& first = stages_.front();
  const ir::Graph& graph = first.graph();
  if (graph.labels == ir::no_value) return {first.buffer(graph.state), first.buffer(graph.images)};
  const ir::Value& labels = graph.values[graph.labels];
  return {first.buffer(graph.state), first.buffer(graph.images), first.buffer(graph.labels),
          labels.type == base::DType::f32 ? static_cast<int>(labels.count / graph.samples) : 0};
}

void ReplicaPlan::send(int stage, Pass pass, int turn) {
  for (Route& route : routes_) {
    if (route.crossing.from != stage || route.crossing.pass != pass) continue;
    route.mailboxes[turn % route.mailboxes.size()].send(route.source);
  }
}

void ReplicaPlan::receive(int stage, Pass pass, int turn) {
  for (Route& route : routes_) {
    if (route.crossing.to != stage || route.crossing.pass != pass) continue;
    route.mailboxes[turn % route.mailboxes.size()].receive(stage, route.target);
  }
}

}  // namespace convoy::parallel
