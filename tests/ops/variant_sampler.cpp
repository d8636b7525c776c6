#include "tests/ops/variant_sampler.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/backends/binding.hpp"
#include "core/backends/cases/chain.hpp"
#include "core/backends/check/trial.hpp"
#include "core/base/text.hpp"
#include "core/plan/selection.hpp"

namespace convoy::testing {

using namespace backends;

namespace {

Recipe writing_to_scratch(Recipe recipe, const Site& site) {
  const std::vector<ValueId> results = outputs_of(site);
  for (Argument& argument : std::get<KernelLaunch>(recipe.launches.front()).arguments) {
    const auto* tensor = std::get_if<Tensor>(&argument);
    if (tensor != nullptr && std::ranges::count(results, tensor->id) > 0)
      argument = recipe.scratch(site.value(tensor->id).bytes());
  }
  return recipe;
}

}  // namespace

Target gpu_target(const runtime::Device& device) {
  Target target{device.abilities()};
  target.device.kind = runtime::DeviceKind::gpu;
  target.device.compute_units = 8;
  return target;
}

void expect_matches_reference(const runtime::Device& device, const Sites& sites, const OpRange& range,
                              const Recipe& recipe) {
  EXPECT_EQ(Trial(device, sites, range, short_batch(sites.graph())).check({&recipe, 1}).fault, "");
}

void expect_passes_finish_their_sums(const runtime::Device& device, const Extent& extent) {
  using cases::Chain;
  Target target = gpu_target(device);
  target.device.matrix_instructions = {runtime::MatrixInstruction::emulated};
  const ViewShape gate = broadcast_shape({extent.samples, 1, 1, extent.channels}, extent);
  const auto on_input = [&] { return Chain(base::DType::bf16, extent); };
  const std::pair<const char*, Graph> passes[] = {
      {"stream_moments", on_input().moments().graph()},
      {"stream_backward", on_input().activate_gradient(Activation::relu).keep().normalize_sums().graph()},
      {"stream_chain", on_input().multiply().apply(Scatter{gate}).graph()},
      {"stream_chain", on_input().multiply_view(gate).keep().normalize_sums().graph()}};
  for (const auto& [name, graph] : passes) {
    const Sites sites(graph, target);
    const OpRange all{false, 0, graph.ops.size()};
    SCOPED_TRACE(describe(sites.at(all)));
    const Variant& variant = variant_named(name);
    ASSERT_EQ(variant.covers(sites.at(all)), all.count);
    Tuning tuning = variant.tunings(sites.at(all)).front();
    tuning["items"] = 128;
    tuning["batch"] = 1;
    const Recipe recipe = variant.build(sites.at(all), tuning);
    ASSERT_EQ(recipe.launches.size(), 1U);
    // Only the second run writes the results, and it finds the counters as the first has left them.
    const Recipe twice[] = {writing_to_scratch(recipe, sites.at(all)), recipe};
    EXPECT_EQ(Trial(device, sites, all, short_batch(graph)).check(twice).fault, "");
  }
}

const Variant& variant_named(std::string_view name) {
  for (const Variant* variant : plan::variants_for({})) {
    if (variant->name == name) return *variant;
  }
  throw std::invalid_argument("no variant is named " + std::string(name));
}

VariantSampler::VariantSampler(runtime::Device device, Target target, int quota, std::array<base::DType, 2> types)
    : device_(std::move(device)), target_(std::move(target)), quota_(quota), types_(types) {}

void VariantSampler::check(std::span<const Variant> variants, std::vector<OpCase> cases) {
  for (const Variant& variant : variants) {
    const uint64_t seed = base::hash_bytes(variant.name);
    std::ranges::sort(cases, {}, [&](const OpCase& op_case) { return base::hash_bytes(op_case.name, seed); });
    for (const OpCase& op_case : cases) check_case(variant, op_case);
  }
}

void VariantSampler::check_case(const Variant& variant, const OpCase& op_case) {
  Tally& tally = tallies_[variant.name];
  const Graph graph = op_case.graph(types_[tally.checked % 2]);
  const Sites sites(graph, target_);
  for (size_t first = 0; first < graph.ops.size(); ++first) {
    const OpRange range{false, first, variant.covers(sites.at(sites.reach_from(false, first)))};
    if (range.count == 0) continue;
    const std::vector<Tuning> tunings = plan::tunings_of(variant, sites.at(range));
    const Tuning& tuning = tunings[tally.checked / 2 % tunings.size()];
    const Recipe recipe = variant.build(sites.at(range), tuning);
    if (!admit(recipe, tally)) continue;
    SCOPED_TRACE(
        base::join({std::string(variant.name), describe(tuning), op_case.name, name_of(graph.storage_type)}, "; "));
    expect_matches_reference(device_, sites, range, recipe);
    ++tally.checked;
    return;
  }
}

bool VariantSampler::admit(const Recipe& recipe, Tally& tally) {
  std::vector<runtime::ProgramSource> fresh = programs_of(recipe);
  std::erase_if(fresh, [&](const auto& program) { return std::ranges::count(programs_, program) > 0; });
  if (fresh.empty()) return true;
  if (tally.built == quota_) return false;
  ++tally.built;
  programs_.insert(programs_.end(), fresh.begin(), fresh.end());
  return true;
}

}  // namespace convoy::testing
