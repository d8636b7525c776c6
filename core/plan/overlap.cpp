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
  if (!runtime::is_nvidia(target.device) || target.kernels == config::KernelSet::portable || !options.fuse) return {};
  OverlapRules rules;
  if (const char* v = std::getenv("FILL")) rules.filling_flops = std::atof(v);                     // KNOB
  if (const char* v = std::getenv("HELD")) rules.most_held_bytes = std::atof(v);                   // KNOB
  if (const char* v = std::getenv("LEAST")) rules.least_flops = rules.least_bytes = std::atof(v);  // KNOB
  return rules;
}

// Library calls share one workspace.
bool can_overlap(const Choice& choice) {
  return std::ranges::all_of(choice.recipe.launches,
                             [](const auto& launch) { return std::holds_alternative<ir::KernelLaunch>(launch); });
}

struct Candidate {
  size_t choice = 0;
  bool lets_next_go_first = false;
  double bytes = 0;
  int bucket = 0;
};

std::vector<Candidate> candidates_of(const backends::Sites& sites, const OverlapRules& rules,
                                     const ParameterLayout& layout, const Selection& selection) {
  const ir::Graph& graph = sites.graph();
  std::vector<int> users(graph.values.size());
  for (const ir::Op& op : graph.ops) {
    for (const ir::Operand& operand : operands_of(op)) ++users[operand.id];
  }
  const auto is_final = [&](ir::ValueId id) {
    return id == ir::no_value || (graph.values[id].storage == ir::Storage::gradient && users[id] == 1);
  };
  std::vector<Candidate> candidates;
  for (size_t index = 0; index + 1 < selection.size(); ++index) {
    const backends::Site site = sites.at(selection[index].range);
    const auto* op = site.op<ir::ConvWeightGradient>();
    if (op == nullptr || site.ops.size() > 1 || !is_final(op->dweight) || !is_final(op->dbias) ||
        !can_overlap(selection[index])) {
      continue;
    }
    const backends::Work work = backends::work_of(site);
    if (work.flops < rules.least_flops && work.bytes < rules.least_bytes) continue;
    const bool before_data_gradient = sites.at(selection[index + 1].range).op<ir::ConvDataGradient>() != nullptr;
    const int bucket = layout.buckets.empty() ? 0 : layout.places[graph.values[op->dweight].parameter].bucket;
    candidates.push_back({index, before_data_gradient && work.flops >= rules.filling_flops, work.bytes, bucket});
  }
  return candidates;
}

// Each wait costs the device some microseconds, so there are few. It comes a layer late, when it need not stall.
void overlap_weight_gradients(const std::vector<Candidate>& all, const OverlapRules& rules, Selection& selection) {
  double held_bytes = 0;
  for (size_t first = 0, last = 0; last < all.size(); ++last) {
    const bool is_end = last + 1 == all.size();
    held_bytes += all[last].bytes;
    if (!is_end && held_bytes < rules.most_held_bytes && all[last + 1].bucket == all[last].bucket) continue;
    const size_t join = is_end ? selection.size() - 1 : all[last + 1].choice + 1;
    for (; first <= last; ++first) selection[all[first].choice].overlap = {all[first].lets_next_go_first, join};
    held_bytes = 0;
  }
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
  for (size_t index = starts.front(); index < starts[taken]; ++index) selection[index].overlap = {false, last};
}

}  // namespace

void plan_overlaps(const backends::Sites& sites, const PlanOptions& options, const ParameterLayout& layout,
                   Selection& selection) {
  const std::optional<OverlapRules> rules = rules_for(sites.target(), options);
  if (!rules) return;
  overlap_weight_gradients(candidates_of(sites, *rules, layout, selection), *rules, selection);
  overlap_muon(sites, selection);
}

OverlappingQueue::OverlappingQueue(const runtime::Device& device, const Selection& selection) : selection_(selection) {
  for (size_t choice = 0; choice < selection.size(); ++choice) {
    if (const auto& overlap = selection[choice].overlap) awaited_after_[overlap->joined_after] = choice;
  }
  for (const auto& [choice, awaited] : awaited_after_) done_[awaited] = {};
  if (!done_.empty()) second_ = device.make_queue();
}

void OverlappingQueue::enqueue(const runtime::Queue& main, const std::vector<std::vector<BoundLaunch>>& launches,
                               size_t choice) {
  std::span<const BoundLaunch> own = launches[choice];
  if (const auto& overlap = selection_[choice].overlap) {
    const bool follows_another = choice > 0 && selection_[choice - 1].overlap;
    if (!overlap->lets_next_go_first) start(launches[choice], choice, follows_another ? runtime::Event{} : main.mark());
    own = {};
  } else if (choice > 0 && selection_[choice - 1].overlap.value_or(Overlap{}).lets_next_go_first) {
    runtime::Event ended;
    main.launch(own.front().kernel, &ended);
    main.flush();
    start(launches[choice - 1], choice - 1, ended);
    own = own.subspan(1);
  }
  for (const BoundLaunch& launch : own) main.launch(launch.kernel);
  if (const auto join = awaited_after_.find(choice); join != awaited_after_.end()) main.run_after(done_[join->second]);
}

void OverlappingQueue::start(const std::vector<BoundLaunch>& launches, size_t choice, const runtime::Event& after) {
  second_.run_after(after);
  for (const BoundLaunch& launch : launches) {
    second_.launch(launch.kernel, &launch == &launches.back() && done_.contains(choice) ? &done_[choice] : nullptr);
  }
  second_.flush();
}

}  // namespace convoy::plan
