#include "core/plan/race.hpp"

#include <fmt/core.h>

#include "core/backends/check/trial.hpp"
#include "core/base/version.hpp"
#include "core/runtime/disk_cache.hpp"

namespace convoy::plan {
namespace {

constexpr std::string_view race_shelf = "checks";

std::map<std::string_view, const Choice*> largest_uses(const backends::Sites& sites, const Selection& selection) {
  const auto flops = [&](const Choice* choice) { return backends::work_of(sites.at(choice->range)).flops; };
  std::map<std::string_view, const Choice*> largest;
  for (const Choice& choice : selection) {
    if (choice.variant == nullptr || !choice.variant->must_win_race) continue;
    const Choice*& held = largest[choice.variant->name];
    if (held == nullptr || flops(&choice) > flops(held)) held = &choice;
  }
  return largest;
}

std::string race_key(const backends::Sites& sites, const Choice& choice) {
  return fmt::format("{}{} race {} {} {} {}", runtime::cache_key_of(sites.target().device), base::version(),
                     choice.variant->name, backends::describe(choice.tuning), base::name_of(sites.graph().storage_type),
                     describe(sites.at(choice.range)));
}

bool wins_race(const backends::Sites& sites, const Choice& choice, const SelectionRules& rules,
               const runtime::Device& device) {
  constexpr double long_run_seconds = 0.05;
  std::vector<ir::Recipe> standard;
  for (Choice& part : select_range(sites, choice.range, without_racers(rules)))
    standard.push_back(std::move(part.recipe));
  backends::Trial trial(device, sites, choice.range, sites.graph().samples);
  const double own = trial.seconds({&choice.recipe, 1}, long_run_seconds);
  try {
    return own < trial.seconds(standard, long_run_seconds);
  } catch (const runtime::BuildError&) {
    return true;
  }
}

}  // namespace

SelectionRules without_racers(SelectionRules rules) {
  std::erase_if(rules.variants, [](const backends::Variant* variant) { return variant->must_win_race; });
  return rules;
}

void record_race(const backends::Sites& sites, const Choice& choice, bool won) {
  runtime::store_cached(race_shelf, race_key(sites, choice), won ? "won" : "lost");
}

const backends::Variant* find_loser(const backends::Sites& sites, const Selection& selection,
                                    const SelectionRules& rules, const runtime::Device& device,
                                    const PlanOptions& options) {
  for (const auto& [name, choice] : largest_uses(sites, selection)) {
    const std::optional<std::string> cached = runtime::load_cached(race_shelf, race_key(sites, *choice));
    const bool won = cached ? *cached == "won" : wins_race(sites, *choice, rules, device);
    if (!cached) record_race(sites, *choice, won);
    if (options.on_progress) options.on_progress();
    if (!won) return choice->variant;
  }
  return nullptr;
}

}  // namespace convoy::plan
