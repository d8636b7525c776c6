#include "core/plan/tools/self_test.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "core/backends/cases.hpp"
#include "core/backends/check/trial.hpp"

namespace convoy::plan {
namespace {

struct BuiltCase {
  BuiltCase(const backends::OpCase& op_case, base::DType type, const backends::Target& target)
      : name(op_case.name), graph(op_case.graph(type)), sites(graph, target) {}

  std::string name;
  ir::Graph graph;
  backends::Sites sites;
};

struct CaseCheck {
  BuiltCase* built;
  backends::OpRange range;
  backends::Tuning tuning;
};

// The first place in each case that the variant covers, with its best guess.
std::vector<CaseCheck> covered_cases(std::deque<BuiltCase>& cases, const backends::Variant& variant,
                                     const std::string& only) {
  std::vector<CaseCheck> checks;
  for (BuiltCase& built : cases) {
    const std::string label =
        fmt::format("{} {} {}", variant.name, base::name_of(built.graph.storage_type), built.name);
    for (size_t first = 0; first < built.graph.ops.size() && label.find(only) != std::string::npos; ++first) {
      if (is_plain(variant) && &variant != &backends::plain_variant(built.graph.ops[first])) continue;
      const backends::OpRange range{false, first, variant.covers(built.sites.at(built.sites.reach_from(false, first)))};
      if (range.count == 0) continue;
      checks.push_back({&built, range, tunings_of(variant, built.sites.at(range)).front()});
      break;
    }
  }
  return checks;
}

// Evenly spread, from the case that fuses the most ops to the one that fuses the fewest.
std::vector<CaseCheck> a_few_of(std::vector<CaseCheck> checks, size_t count) {
  if (checks.size() <= count) return checks;
  std::stable_sort(checks.begin(), checks.end(),
                   [](const CaseCheck& a, const CaseCheck& b) { return a.range.count > b.range.count; });
  std::vector<CaseCheck> few;
  for (size_t i = 0; i < count; ++i) few.push_back(checks[i * checks.size() / count]);
  return few;
}

std::vector<CaseCheck> with_every_tuning(const std::vector<CaseCheck>& checks, const backends::Variant& variant) {
  std::set<backends::Tuning> tried;
  for (const CaseCheck& check : checks) tried.insert(check.tuning);
  std::vector<CaseCheck> all = checks;
  for (const CaseCheck& check : checks) {
    for (const backends::Tuning& tuning : tunings_of(variant, check.built->sites.at(check.range))) {
      if (tried.insert(tuning).second) all.push_back({check.built, check.range, tuning});
    }
  }
  return all;
}

void run_check(const runtime::Device& device, const backends::Variant& variant, const CaseCheck& check,
               SelfTestRow& row) {
  const backends::Sites& sites = check.built->sites;
  const ir::Recipe recipe = variant.build(sites.at(check.range), check.tuning);
  const backends::Verdict verdict = backends::check_recipes(device, sites, check.range, {&recipe, 1});
  ++row.checks;
  row.worst_error = std::max(row.worst_error, verdict.error);
  if (verdict.passed()) return;
  const std::string tuning = check.tuning.empty() ? "" : " with " + backends::describe(check.tuning);
  row.faults.push_back(fmt::format("'{}'{}: {}", check.built->name, tuning, verdict.fault));
}

std::vector<const backends::Variant*> with_plain_variants(std::vector<const backends::Variant*> variants,
                                                          const std::deque<BuiltCase>& cases) {
  for (const BuiltCase& built : cases) {
    for (const ir::Op& op : built.graph.ops) {
      const backends::Variant* plain = &backends::plain_variant(op);
      if (std::ranges::count(variants, plain) == 0) variants.push_back(plain);
    }
  }
  return variants;
}

// A build for a CPU takes several times as long as one for a GPU.
size_t cases_for_each(const runtime::Abilities& device, const backends::Variant& variant) {
  if (is_plain(variant)) return 1;
  return device.kind == runtime::DeviceKind::cpu ? 2 : 4;
}

}  // namespace

void self_test(const runtime::Device& device, const SelfTestOptions& options,
               const std::function<void(const SelfTestRow&)>& report) {
  const backends::Target target{device.abilities()};
  const SelectionRules rules = rules_of(target, {.deterministic = true, .first_variants = options.first_variants});
  std::vector<base::DType> types{base::DType::f32};
  for (const base::DType type : {base::DType::bf16, base::DType::f16}) {
    if (options.thorough || !options.only.empty() || target.device.multiplies(type)) types.push_back(type);
  }
  for (const base::DType type : types) {
    std::deque<BuiltCase> cases;
    for (const backends::OpCase& op_case : backends::op_cases()) cases.emplace_back(op_case, type, target);
    for (const backends::Variant* variant : with_plain_variants(rules.variants, cases)) {
      std::vector<CaseCheck> checks = covered_cases(cases, *variant, options.only);
      checks = options.thorough ? with_every_tuning(checks, *variant)
                                : a_few_of(checks, cases_for_each(target.device, *variant));
      SelfTestRow row{std::string(variant->name), base::name_of(type)};
      for (const CaseCheck& check : checks) run_check(device, *variant, check, row);
      if (row.checks > 0) report(row);
    }
  }
}

}  // namespace convoy::plan
