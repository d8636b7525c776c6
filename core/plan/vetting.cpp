#include "core/plan/vetting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>

#include "core/backends/binding.hpp"
#include "core/backends/check/trial.hpp"
#include "core/base/version.hpp"
#include "core/plan/race.hpp"
#include "core/runtime/build_helpers.hpp"
#include "core/runtime/disk_cache.hpp"

namespace convoy::plan {
namespace {

constexpr std::string_view verdict_shelf = "checks";
constexpr int few_samples = 3;

struct Fault {
  const backends::Variant* variant;
  std::string reason;
};

// In units of what the reference kernels do in about the time of one build, and surely have room for.
double check_cost(const backends::Site& site) {
  const backends::Work work = backends::work_of(site);
  const bool is_cpu = site.target.device.kind == runtime::DeviceKind::cpu;
  const double room = std::min(is_cpu ? 2e7 : 1e8, static_cast<double>(site.target.device.max_allocation) / 4);
  return std::max(work.flops / (is_cpu ? 3e8 : 2e10), work.bytes / room);
}

// For each variant that is not plain, the cheapest of its uses that fuse the most ops.
std::vector<const Choice*> choices_to_check(const backends::Sites& sites, const Selection& selection) {
  const auto rank = [&](const Choice* choice) {
    return std::pair(choice->range.count, -check_cost(sites.at(choice->range)));
  };
  std::map<std::string_view, const Choice*> best;
  for (const Choice& choice : selection) {
    if (choice.variant == nullptr || is_plain(*choice.variant)) continue;
    const Choice*& held = best[choice.variant->name];
    if (held == nullptr || rank(&choice) > rank(held)) held = &choice;
  }
  std::vector<const Choice*> choices;
  for (const auto& entry : best) choices.push_back(entry.second);
  return choices;
}

// It follows the kernels' text and not their defines, so one verdict serves every shape.
std::string verdict_key(const backends::Sites& sites, const Choice& choice) {
  std::set<std::string> texts;
  for (const runtime::ProgramSource& program : backends::programs_of(choice.recipe)) {
    texts.insert(runtime::expand_source({.file = program.file, .text = program.text}));
  }
  std::string key = fmt::format("{}{} {} {}\n", runtime::cache_key_of(sites.target().device), base::version(),
                                choice.variant->name, base::name_of(sites.graph().storage_type));
  for (const std::string& text : texts) key += text;
  return key;
}

// A cheap site is checked as it is, which needs no further build. A dear one is cut down to a few samples.
backends::Verdict check_cheaply(const backends::Sites& sites, const Choice& choice, const runtime::Device& device) {
  if (check_cost(sites.at(choice.range)) > 1 && sites.graph().samples > few_samples) {
    const ir::Graph small = ir::with_samples(sites.graph(), few_samples);
    const backends::Sites small_sites(small, sites.target());
    const backends::Site site = small_sites.at(choice.range);
    if (choice.variant->covers(site) == choice.range.count) {
      const std::vector<backends::Tuning> valid = tunings_of(*choice.variant, site);
      const bool keeps_tuning = std::find(valid.begin(), valid.end(), choice.tuning) != valid.end();
      const ir::Recipe recipe = choice.variant->build(site, keeps_tuning ? choice.tuning : valid.front());
      return backends::check_recipes(device, small_sites, choice.range, {&recipe, 1});
    }
  }
  return backends::check_recipes(device, sites, choice.range, {&choice.recipe, 1});
}

std::optional<Fault> find_build_fault(const Selection& selection, const runtime::Device& device,
                                      const PlanOptions& options) {
  std::vector<runtime::ProgramSource> programs;
  for (const Choice& choice : selection)
    std::ranges::move(backends::programs_of(choice.recipe), std::back_inserter(programs));
  const auto helpers = runtime::BuildHelpers::as_needed(device, programs);
  for (const Choice& choice : selection) {
    try {
      backends::build_recipe(device, choice.recipe);
    } catch (const runtime::BuildError& error) {
      if (is_plain(*choice.variant)) throw;
      return Fault{choice.variant, error.what()};
    }
    if (options.on_progress) options.on_progress();
  }
  return {};
}

// Only passes are remembered, so that a passing fault, such as a full device, does not slow every later run.
std::optional<Fault> find_wrong_result(const backends::Sites& sites, const Selection& selection,
                                       const runtime::Device& device, const PlanOptions& options) {
  for (const Choice* choice : choices_to_check(sites, selection)) {
    const std::string key = verdict_key(sites, *choice);
    if (runtime::load_cached(verdict_shelf, key)) continue;
    const backends::Verdict verdict = check_cheaply(sites, *choice, device);
    if (!verdict.passed()) return Fault{choice->variant, verdict.fault};
    runtime::store_cached(verdict_shelf, key, "passed");
    if (options.on_progress) options.on_progress();
  }
  return {};
}

// Fast kernels index with 32 bits. The plain convolution that takes over is slow enough to look like a hang.
void note_oversized_convolution(const backends::Sites& sites, const Selection& selection, const base::Log& log) {
  constexpr int64_t many_elements = int64_t{1} << 30;
  for (const Choice& choice : selection) {
    const ir::Op& op = backends::ops_in(sites.graph(), choice.range).front();
    const ir::ConvShape* shape = ir::conv_shape_of(op);
    if (shape == nullptr || !is_plain(*choice.variant)) continue;
    const int64_t elements = std::max(shape->input.count(), shape->output.count());
    const bool requested = shape->algorithm == config::ConvAlgorithm::direct ||
                           sites.target().conv_algorithm == config::ConvAlgorithm::direct;
    if (elements < many_elements || requested) continue;
    return log.notice(fmt::format(
        "layer {}: a tensor of {} values is too large for the fast kernels, and a far slower one takes their place; "
        "lower train.micro_batch",
        op.layer, elements));
  }
}

}  // namespace

Selection select_vetted(const backends::Sites& sites, const runtime::Device& device, const PlanOptions& options) {
  SelectionRules rules = rules_of(sites.target(), options);
  // A race's result may differ between ranks and between runs. An emulation is there to be tested, and would never win.
  const bool races = !sites.target().device.emulates_matrix_units;
  if (races && options.deterministic) rules = without_racers(rules);
  while (true) {
    Selection selection = select(sites, rules);
    std::optional<Fault> fault = find_build_fault(selection, device, options);
    if (!fault && options.check_variants) fault = find_wrong_result(sites, selection, device, options);
    if (const backends::Variant* loser =
            fault || !races ? nullptr : find_loser(sites, selection, rules, device, options)) {
      options.log.notice(fmt::format("the kernel {} is left out on {}, where the standard one is faster for this model",
                                     loser->name, device.abilities().name));
      std::erase(rules.variants, loser);
      continue;
    }
    if (!fault) {
      note_oversized_convolution(sites, selection, options.log);
      return selection;
    }
    options.log.notice(fmt::format("the kernel {} is left out on {}, and a slower one takes its place: {}",
                                   fault->variant->name, device.abilities().name, fault->reason));
    std::erase(rules.variants, fault->variant);
  }
}

}  // namespace convoy::plan
