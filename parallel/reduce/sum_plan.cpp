#include "parallel/reduce/sum_plan.hpp"

#include <algorithm>

namespace convoy::parallel {
namespace {

struct Partials {
  std::vector<Run> runs;
  std::vector<SumPlan::Place> places;

  void push(Run run, SumPlan::Place place) {
    runs.push_back(run);
    places.push_back(place);
  }
};

// A stack: each new gradient is added to the sums below it for as long as the rule allows.
Partials accumulate(int replica, Run whole, const SumRule& rule, std::vector<std::vector<SumPlan::Move>>& moves) {
  Partials stack;
  for (int index = whole.first; index < whole.end; ++index) {
    moves.emplace_back();
    Run run{index, index + 1};
    SumPlan::Place place{replica, 0};
    for (; !stack.runs.empty() && rule.joins(stack.runs.back(), run); stack.runs.pop_back(), stack.places.pop_back()) {
      moves.back().push_back({stack.places.back(), place});
      run.first = stack.runs.back().first;
      place = stack.places.back();
    }
    if (place.slot == 0 && index + 1 < whole.end) {
      place.slot = static_cast<int>(stack.runs.size()) + 1;
      moves.back().push_back({place, {replica, 0}, false});
    }
    stack.push(run, place);
  }
  return stack;
}

void join_on_devices(Partials& context, const SumRule& rule, SumPlan& plan, std::vector<Run>& left) {
  for (const SumOrder::Addition& addition : join_runs(context.runs, rule)) {
    plan.across_devices.push_back({context.places[addition.into], context.places[addition.from]});
  }
  for (size_t i = 0; i < context.runs.size(); ++i) {
    if (context.runs[i].size() == 0) continue;
    left.push_back(context.runs[i]);
    plan.parts.push_back(context.places[i]);
  }
  context = {};
}

}  // namespace

SumPlan plan_sum(const Assignment& assignment, const SumSetting& setting) {
  const SumRule rule{setting.tree, assignment.back().end};
  std::vector<Run> run_of_rank;
  int first_replica = 0, assigned = 0;
  for (const int replicas : setting.replicas_of_rank) {
    if (std::ssize(run_of_rank) == setting.rank) first_replica = assigned;
    run_of_rank.push_back({assignment[assigned].first, assignment[assigned + replicas - 1].end});
    assigned += replicas;
  }

  SumPlan plan;
  Partials context;
  std::vector<Run> on_host;
  const std::vector<int>& contexts = setting.context_of_replica;
  for (int replica = 0; replica < std::ssize(contexts); ++replica) {
    const Partials own =
        accumulate(replica, assignment[first_replica + replica], rule, plan.after_micro_batch.emplace_back());
    for (size_t i = 0; i < own.runs.size(); ++i) context.push(own.runs[i], own.places[i]);
    if (replica + 1 == std::ssize(contexts) || contexts[replica + 1] != contexts[replica]) {
      join_on_devices(context, rule, plan, on_host);
    }
  }
  plan.on_host = join_runs(on_host, rule);
  for (int part = 0; part < std::ssize(on_host); ++part) {
    if (on_host[part].size() > 0) plan.sent.push_back(part);
  }
  if (setting.tree) plan.across_ranks = order_across_ranks(run_of_rank, rule);
  return plan;
}

}  // namespace convoy::parallel
