#include "core/plan/stages.hpp"

#include <algorithm>

#include "core/plan/merging.hpp"
#include "core/plan/overlap.hpp"
#include "core/plan/placement.hpp"
#include "core/plan/rewrite/recompute.hpp"
#include "core/plan/rewrite/rewrite.hpp"

namespace convoy::plan {
namespace {

// By choice: the buckets that are complete after it.
std::vector<std::vector<int>> buckets_finished_by(const ir::Graph& graph, const Selection& selection, size_t first,
                                                  const ParameterLayout& layout) {
  std::vector<std::optional<size_t>> last_writer(layout.buckets.size());
  for (size_t index = first; index < selection.size() && !layout.buckets.empty(); ++index) {
    for (const ir::Op& op : backends::ops_in(graph, selection[index].range)) {
      for (const ir::ValueId id : outputs_of(op)) {
        const ir::Value& value = graph.values[id];
        if (value.storage != ir::Storage::gradient && value.storage != ir::Storage::totals) continue;
        auto& last =
            last_writer[(value.storage == ir::Storage::totals ? layout.totals : layout.places[value.parameter]).bucket];
        last = std::max(last.value_or(0), ends_after(selection, index));
      }
    }
  }
  std::vector<std::vector<int>> finished(selection.size());
  if (std::none_of(last_writer.begin(), last_writer.end(), [](const auto& index) { return index.has_value(); })) {
    return finished;
  }
  size_t latest = first;
  for (size_t bucket = 0; bucket < layout.buckets.size() && !layout.buckets[bucket].frozen; ++bucket) {
    latest = std::max(latest, last_writer[bucket].value_or(first));
    finished[latest].push_back(static_cast<int>(bucket));
  }
  return finished;
}

}  // namespace

backends::Target target_of(const runtime::Abilities& device, const PlanOptions& options) {
  return {device, options.conv_algorithm, options.kernels, options.deterministic};
}

ir::Graph rewritten(const ir::Graph& graph, const backends::Target& target, const PlanOptions& options) {
  ir::Graph result = options.fuse && !options.plain_only ? rewrite(graph, target) : graph;
  if (options.recompute) recompute_activations(result);
  return result;
}

SelectionRules rules_of(const backends::Target& target, const PlanOptions& options) {
  SelectionRules rules{.fuse = options.fuse};
  for (const backends::Variant& variant : options.first_variants) rules.variants.push_back(&variant);
  for (const backends::Variant* variant : variants_for(target)) {
    if (!options.plain_only) rules.variants.push_back(variant);
  }
  if (!options.deterministic) rules.tables.push_back(backends::local_tunings(target.device));
  rules.tables.push_back(backends::shipped_tunings(target.device));
  return rules;
}

Segments cut_into_segments(const ir::Graph& graph, const Selection& selection, const ParameterLayout& layout) {
  const size_t first =
      std::count_if(selection.begin(), selection.end(), [](const Choice& c) { return c.range.prepare; });
  const std::vector<std::vector<int>> finished = buckets_finished_by(graph, selection, first, layout);
  Segments result{.starts = {first}};
  const auto cut = [&](const Segment& segment, size_t end) {
    result.segments.push_back(segment);
    result.starts.push_back(end);
  };
  if (graph.first_backward_op == 0) cut({.ends_forward = true}, first);
  for (size_t index = first; index < selection.size(); ++index) {
    const backends::OpRange& range = selection[index].range;
    Segment segment{.finished_buckets = finished[index], .ends_forward = range.end() == graph.first_backward_op};
    if (const auto* exchange = graph.ops[range.first].as<ir::Exchange>()) segment.exchange = *exchange;
    const bool is_last = index + 1 == selection.size();
    if (is_last || segment.exchange || segment.ends_forward || !segment.finished_buckets.empty())
      cut(segment, index + 1);
  }
  return result;
}

uint64_t planned_bytes(const ir::Graph& graph, const runtime::Abilities& device, const PlanOptions& options) {
  const backends::Target target = target_of(device, options);
  ir::Graph planned = rewritten(graph, target, options);
  const backends::Sites sites(planned, target);
  Selection selection = select(sites, rules_of(target, options));
  plan_overlaps(sites, options, {}, selection);
  if (options.fuse) merge_jobs(planned, {}, selection);
  return place(planned, selection, device, options.separate_buffers).bytes();
}

}  // namespace convoy::plan
