#include "core/plan/overlap.hpp"

#include <algorithm>

#include "core/backends/binding.hpp"
#include "core/ir/ops/convolution.hpp"
#include "core/ir/ops/update.hpp"

namespace convoy::plan {
namespace {

// Both queues write parts of one buffer, which OpenCL leaves undefined. NVIDIA's driver is known to allow it.
std::optional<OverlapRules> rules_for(const backends::Target& target, const PlanOptions& options) {
  if (options.overlap) return options.overlap;
  // Operands stay longer in memory, of which a run that recomputes has none to spare.
  const bool wanted = options.fuse && !options.recompute && target.kernels != config::KernelSet::portable;
  return wanted && runtime::is_nvidia(target.device) ? std::optional(OverlapRules{}) : std::nullopt;
}

// Library calls share one workspace, and kernels one set of counters.
bool can_overlap(const Choice& choice) {
  const auto is_counters = [](const ir::Argument& argument) { return std::holds_alternative<ir::Counters>(argument); };
  return std::ranges::all_of(choice.recipe.launches, [&](const auto& launch) {
    const auto* kernel = std::get_if<ir::KernelLaunch>(&launch);
    return kernel != nullptr && std::ranges::none_of(kernel->arguments, is_counters);
  });
}

struct Candidate {
  size_t choice = 0;
  backends::Work work;
  int bucket = 0;
};

std::vector<Candidate> candidates_of(const backends::Sites& sites, const ParameterLayout& layout,
                                     const Selection& selection) {
  const std::map<ir::ValueId, int> buckets = final_gradients(sites.graph(), layout);
  const auto is_final = [&](ir::ValueId id) { return id == ir::no_value || buckets.contains(id); };
  std::vector<Candidate> candidates;
  for (size_t index = 0; index + 1 < selection.size(); ++index) {
    const backends::Site site = sites.at(selection[index].range);
    const auto* op = site.ops.back().as<ir::ConvWeightGradient>();
    const bool is_alone = site.ops.size() == (site.op<ir::JoinChannels>() != nullptr ? 2 : 1);
    if (op == nullptr || !is_alone || !is_final(op->dweight) || !is_final(op->dbias) ||
        !can_overlap(selection[index])) {
      continue;
    }
    candidates.push_back({index, backends::work_of(site), buckets.at(op->dweight)});
  }
  return candidates;
}

bool is_worth_events(const backends::Work& work, const OverlapRules& rules) {
  return work.flops >= rules.least_flops || work.bytes >= rules.least_bytes;
}

// Whether the choices between the two leave the first one's operands as they are.
bool can_wait(const backends::Sites& sites, const Selection& selection, size_t choice, size_t until) {
  const std::vector<ir::ValueId> operands = backends::values_named_by(selection[choice].recipe);
  return std::all_of(&selection[choice] + 1, &selection[until], [&](const Choice& between) {
    return std::ranges::none_of(sites.at(between.range).ops, [&](const ir::Op& op) {
      const std::vector<ir::ValueId> written = outputs_of(op);
      return op.as<ir::Exchange>() != nullptr || std::ranges::find_first_of(written, operands) != written.end();
    });
  });
}

// Moves small candidates down to a later one, so that one event starts them all. Returns the candidates for the second
// queue, at their new places. A group that stays too small remains on the first.
std::vector<Candidate> move_together(const backends::Sites& sites, const std::vector<Candidate>& all,
                                     const OverlapRules& rules, Selection& selection) {
  std::vector<Candidate> going, waiting;
  for (const Candidate& last : all) {
    std::erase_if(waiting, [&](const Candidate& each) {
      return each.bucket != last.bucket || !can_wait(sites, selection, each.choice, last.choice);
    });
    waiting.push_back(last);
    backends::Work together;
    for (const Candidate& each : waiting)
      together = {together.flops + each.work.flops, together.bytes + each.work.bytes};
    if (!is_worth_events(together, rules) && waiting.size() < rules.least_count) continue;
    size_t place = last.choice + 1;
    for (auto each = waiting.rbegin(); each != waiting.rend(); ++each) {
      Choice* const choice = &selection[each->choice];
      std::rotate(choice, choice + 1, selection.data() + place);
      each->choice = --place;
    }
    going.insert(going.end(), waiting.begin(), waiting.end());
    waiting.clear();
  }
  return going;
}

// The last candidate of the batch that starts at `first`.
size_t batch_end(const std::vector<Candidate>& all, size_t first, const OverlapRules& rules) {
  size_t last = first;
  double bytes = all[first].work.bytes;
  while (last + 1 < all.size() && bytes < rules.held_bytes && all[last + 1].bucket == all[first].bucket)
    bytes += all[++last].work.bytes;
  return last;
}

// Each wait costs the device some microseconds, so there is one for a batch. It comes a batch late, when it need not
// stall, or only a layer late if it lets a bucket go.
void overlap_weight_gradients(const std::vector<Candidate>& all, const OverlapRules& rules, Selection& selection) {
  for (size_t first = 0; first < all.size();) {
    const size_t last = batch_end(all, first, rules), next = last + 1;
    size_t join = selection.size() - 1;
    if (next < all.size())
      join = all[all[next].bucket == all[last].bucket ? batch_end(all, next, rules) : next].choice + 1;
    for (; first <= last; ++first) selection[all[first].choice].joined_after = join;
  }
}

// The bytes of the passes between the data gradient after a weight gradient and the next product.
double streamed_bytes_after(const backends::Sites& sites, const Selection& selection, size_t choice) {
  double bytes = 0;
  for (size_t index = choice + 2; index < selection.size(); ++index) {
    const backends::Work work = backends::work_of(sites.at(selection[index].range));
    if (work.flops > 0) break;
    bytes += work.bytes;
  }
  return bytes;
}

// A weight gradient's tiles fill the compute units that they run on, and start as the data gradient ends. The passes
// after that keep the memory busy from half of the units, so the tiles leave them a share. The rates are an H100's.
void leave_units_to_passes(const backends::Sites& sites, size_t index, Selection& selection) {
  constexpr double flops_per_us = 600e6, bytes_per_us = 3e6, between_launches_us = 8, share_for_a_pass = 0.5;
  Choice& choice = selection[index];
  const double streamed = streamed_bytes_after(sites, selection, index);
  if (streamed == 0 || !choice.variant->name.starts_with("wgmma")) return;
  const backends::Site site = sites.at(choice.range);
  const backends::Work work = backends::work_of(site);
  const double own = std::max(work.flops / flops_per_us, work.bytes / bytes_per_us);
  const double passes = share_for_a_pass * (streamed / bytes_per_us + between_launches_us);
  backends::Target fewer = site.target;
  const double share = std::max(own / (own + passes), 1 - share_for_a_pass);
  fewer.device.compute_units = std::max(static_cast<int>(share * fewer.device.compute_units), 1);
  choice.recipe = choice.variant->build({site.graph, fewer, site.ops, site.start, site.read_until}, choice.tuning);
}

// Each matrix has a run of small launches to itself, from its LoadMatrix to its ApplyGradients. The second queue takes
// the first half of them, as far as their temporaries, which all live until the end, are small.
void overlap_muon(const backends::Sites& sites, Selection& selection) {
  constexpr int64_t most_values = 4 << 20;
  std::vector<size_t> starts;
  std::vector<int64_t> values_before{0};
  size_t last = 0;
  for (size_t index = 0; index < selection.size(); ++index) {
    const backends::Site site = sites.at(selection[index].range);
    if (const auto* load = site.op<ir::LoadMatrix>()) {
      starts.push_back(index);
      values_before.push_back(values_before.back() + load->extent.count());
    }
    if (const auto* apply = site.op<ir::ApplyGradients>(); apply != nullptr && apply->matrix != ir::no_value)
      last = index;
  }
  if (starts.empty() || !std::ranges::all_of(selection, can_overlap)) return;
  size_t taken = starts.size() / 2;
  while (values_before[taken] > most_values) --taken;
  for (size_t index = starts.front(); index < starts[taken]; ++index) selection[index].joined_after = last;
}

}  // namespace

void plan_overlaps(const backends::Sites& sites, const PlanOptions& options, const ParameterLayout& layout,
                   Selection& selection) {
  const std::optional<OverlapRules> rules = rules_for(sites.target(), options);
  if (!rules) return;
  const std::vector<Candidate> candidates =
      move_together(sites, candidates_of(sites, layout, selection), *rules, selection);
  overlap_weight_gradients(candidates, *rules, selection);
  for (const Candidate& candidate : candidates) {
    if (is_worth_events(candidate.work, *rules)) leave_units_to_passes(sites, candidate.choice, selection);
  }
  overlap_muon(sites, selection);
}

OverlappingQueue::OverlappingQueue(const runtime::Device& device, const Selection& selection) : selection_(selection) {
  for (size_t choice = 0; choice < selection.size(); ++choice) {
    if (const auto& join = selection[choice].joined_after) awaited_after_[*join] = choice;
  }
  for (const auto& [choice, awaited] : awaited_after_) done_[awaited] = {};
  if (!done_.empty()) second_ = device.make_queue();
}

void OverlappingQueue::enqueue(const runtime::Queue& main, size_t choice, const std::vector<BoundLaunch>& launches) {
  if (selection_[choice].joined_after) {
    if (choice == 0 || !selection_[choice - 1].joined_after) second_.run_after(main.mark());
    for (const BoundLaunch& launch : launches) {
      second_.launch(launch.kernel, &launch == &launches.back() && done_.contains(choice) ? &done_[choice] : nullptr);
    }
    if (!selection_[choice + 1].joined_after || done_.contains(choice)) second_.flush();
  } else {
    for (const BoundLaunch& launch : launches) main.launch(launch.kernel);
  }
  if (const auto join = awaited_after_.find(choice); join != awaited_after_.end()) main.run_after(done_[join->second]);
}

}  // namespace convoy::plan
