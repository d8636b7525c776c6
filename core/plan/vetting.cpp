#include "core/plan/vetting.hpp"

#include <fmt/core.h>

#include "core/ops/binding.hpp"

namespace convoy::plan {
namespace {

struct Fault {
  const ops::Variant* variant;
  std::string reason;
};

std::optional<Fault> find_build_fault(const Selection& selection, const runtime::Device& device,
                                      const PlanOptions& options) {
  for (const Choice& choice : selection) {
    try {
      ops::build_recipe(device, choice.recipe);
    } catch (const runtime::BuildError& error) {
      if (is_plain(*choice.variant)) throw;
      return Fault{choice.variant, error.what()};
    }
    if (options.on_progress) options.on_progress();
  }
  return {};
}

}  // namespace

Selection select_vetted(ops::Sites& sites, const runtime::Device& device, const PlanOptions& options) {
  SelectionRules rules = rules_of(sites.target(), options);
  while (true) {
    Selection selection = select(sites, rules);
    const std::optional<Fault> fault = find_build_fault(selection, device, options);
    if (!fault) return selection;
    options.log.notice(fmt::format("the kernel {} is left out on {}, and a slower one takes its place: {}",
                                   fault->variant->name, device.abilities().name, fault->reason));
    std::erase(rules.variants, fault->variant);
  }
}

}  // namespace convoy::plan
