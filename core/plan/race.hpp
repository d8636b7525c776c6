#pragma once

// Times the variants that have Variant::must_win_race against what would run in their place.

#include "core/plan/stages.hpp"

namespace convoy::plan {

SelectionRules without_racers(SelectionRules rules);

void record_race(const backends::Sites& sites, const Choice& choice, bool won);

// One of the selection's variants that loses on the site where it has most arithmetic, or null. Results are cached
// either way, so that later runs choose alike.
const backends::Variant* find_loser(const backends::Sites& sites, const Selection& selection,
                                    const SelectionRules& rules, const runtime::Device& device,
                                    const PlanOptions& options);

}  // namespace convoy::plan
