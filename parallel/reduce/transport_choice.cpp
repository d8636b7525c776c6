#include "parallel/reduce/transport_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "parallel/comm/bytes.hpp"
#include "parallel/reduce/host/host_transport.hpp"
#include "parallel/reduce/nccl/nccl_transport.hpp"
#include "parallel/reduce/peer/peer_transport.hpp"
#include "parallel/reduce/trial.hpp"

namespace convoy::parallel {
namespace {

struct TransportKind {
  config::Transport key;
  const char* name;
  OpenTransport* open;
  bool keeps_order;  // it adds as SumOrder says
};

constexpr std::array<TransportKind, 3> transport_kinds{{{config::Transport::host, "host", open_host_transport, true},
                                                        {config::Transport::peer, "peer", open_peer_transport, true},
                                                        {config::Transport::nccl, "nccl", open_nccl_transport, false}}};

// Enough to meet a transport's rounds and lanes, and little enough not to slow the start.
constexpr size_t checked_bytes = 16 << 20, timed_bytes = 128 << 20;
constexpr int timed_repeats = 5;

const TransportKind* find_kind(const std::string& name) {
  const auto* found =
      std::ranges::find_if(transport_kinds, [&](const TransportKind& kind) { return kind.name == name; });
  return found != transport_kinds.end() ? found : nullptr;
}

// Timing must never change a result, so auto keeps to the order of sums that a run has been promised.
std::string objection_to(const TransportKind& kind, const JobContext& job) {
  if (kind.keeps_order) return {};
  if (job.experiment.train.deterministic) return "train.deterministic needs a fixed order of sums";
  const TransportKind* first = find_kind(job.transport.began_with);
  return first != nullptr && first != &kind ? "this run began with another order of sums" : "";
}

std::string verdict_on(const TriedTransport& tried) {
  if (!tried.obstacle.empty()) return fmt::format("not {}: {}", tried.name, tried.obstacle);
  if (tried.wrong > 0) return fmt::format("not {}: {} known values came out wrong", tried.name, tried.wrong);
  const std::string hidden = fmt::format(", of which the backward pass hides about {:.2f}", tried.hidden_milliseconds);
  return fmt::format("{} took {:.2f} ms{}", tried.name, tried.milliseconds,
                     tried.hidden_milliseconds >= 0.01 ? hidden : "");
}

// What the job has settled on already, or else a transport whose order of sums no other can continue.
const TransportKind* kind_to_keep(const JobContext& job) {
  const TransportKind* kind = find_kind(job.transport.name);
  if (const TransportKind* first = find_kind(job.transport.began_with); kind == nullptr && first != nullptr) {
    kind = first->keeps_order ? nullptr : first;
  }
  return kind != nullptr && objection_to(*kind, job).empty() ? kind : nullptr;
}

TriedTransport choose_automatically(JobContext& job, const std::vector<Participants>& stages,
                                    double backward_milliseconds) {
  if (const TransportKind* kind = kind_to_keep(job)) {
    TriedTransport kept = try_transport(kind->name, stages, checked_bytes);
    if (job.transport.name.empty()) job.transport.reason = "this run began with it";
    if (kept.works()) return kept;
    job.job_log.warning(fmt::format("parallel.transport: this run changes its transport ({})", verdict_on(kept)));
  }
  std::vector<TriedTransport> tried;
  for (const TransportKind& kind : transport_kinds) {
    const std::string objection = objection_to(kind, job);
    tried.push_back(objection.empty() ? try_transport(kind.name, stages, checked_bytes)
                                      : TriedTransport{kind.name, objection});
    if (tried.back().wrong > 0) job.job_log.warning("parallel.transport: " + verdict_on(tried.back()));
  }
  const bool has_rivals = std::ranges::count_if(tried, &TriedTransport::works) > 1;
  std::vector<std::string> verdicts;
  for (TriedTransport& each : tried) {
    if (has_rivals && each.works()) {
      time_transport(each, stages, timed_bytes, timed_repeats);
      const bool overlaps = job.experiment.parallel.overlap && each.of_stage.front()->overlaps_backward();
      // Ranks may have other devices, and must still agree.
      each.hidden_milliseconds = largest_of_ranks(
          *job.communicator, hidden_milliseconds(each.milliseconds, stages.front().endpoints.front().buckets.size(),
                                                 overlaps ? backward_milliseconds : 0));
    }
    if (has_rivals || !each.works()) verdicts.push_back(verdict_on(each));
  }
  job.transport.reason = base::join(verdicts, "; ");
  return std::move(fastest_transport(tried));
}

}  // namespace

std::vector<std::string> transport_names() {
  std::vector<std::string> names;
  for (const TransportKind& kind : transport_kinds) names.emplace_back(kind.name);
  return names;
}

std::string transport_name(config::Transport transport) {
  const auto* found = std::ranges::find(transport_kinds, transport, &TransportKind::key);
  return found != transport_kinds.end() ? found->name : "";
}

TriedTransport try_transport(const std::string& name, const std::vector<Participants>& stages, size_t most_bytes) {
  TriedTransport tried{name};
  try {
    for (const Participants& stage : stages) {
      tried.of_stage.push_back(std::make_unique<AllReduce>(stage, *find_kind(name)->open));
    }
  } catch (const base::RunError& error) {
    return {name, error.what()};
  }
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    tried.wrong += Trial(stages[stage], most_bytes).count_wrong(*tried.of_stage[stage]);
  }
  return tried;
}

void time_transport(TriedTransport& tried, const std::vector<Participants>& stages, size_t most_bytes, int repeats) {
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    Trial trial(stages[stage], most_bytes);
    tried.milliseconds += median_milliseconds(stages[stage].ranks, repeats, [&] { trial.run(*tried.of_stage[stage]); });
  }
}

TriedTransport& fastest_transport(std::vector<TriedTransport>& tried) {
  TriedTransport& fastest = *std::ranges::min_element(
      tried, {}, [](const TriedTransport& each) { return std::pair(!each.works(), each.exposed_milliseconds()); });
  if (fastest.works()) return fastest;
  std::vector<std::string> verdicts;
  for (const TriedTransport& each : tried) verdicts.push_back(verdict_on(each));
  throw base::RunError("no transport can add up gradients here; " + base::join(verdicts, "; "));
}

void require_working(const TriedTransport& tried) {
  if (!tried.obstacle.empty()) {
    throw base::InputError(
        fmt::format("parallel.transport: {} cannot work here: {}; use auto", tried.name, tried.obstacle));
  }
  if (tried.wrong == 0) return;
  throw base::RunError(fmt::format("parallel.transport: {} added up {} known values wrongly; see `convoy doctor`",
                                   tried.name, tried.wrong));
}

double hidden_milliseconds(double allreduce_milliseconds, size_t buckets, double backward_milliseconds) {
  const double last_bucket = allreduce_milliseconds / static_cast<double>(std::max<size_t>(buckets, 1));
  return std::min(backward_milliseconds, allreduce_milliseconds - last_bucket);
}

std::vector<std::unique_ptr<AllReduce>> choose_transport(JobContext& job, const std::vector<Participants>& stages,
                                                         double backward_milliseconds) {
  const std::string named = transport_name(job.experiment.parallel.transport);
  TriedTransport chosen = named.empty() ? choose_automatically(job, stages, backward_milliseconds)
                                        : try_transport(named, stages, checked_bytes);
  require_working(chosen);
  job.transport.name = chosen.name;
  return std::move(chosen.of_stage);
}

}  // namespace convoy::parallel
