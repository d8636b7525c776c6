#pragma once

// The second stage of planning: which variant does which ops. Needs no device.

#include <optional>
#include <set>

#include "core/backends/sites.hpp"
#include "core/backends/tuning_table.hpp"

namespace convoy::plan {

struct Choice {
  backends::OpRange range;
  const backends::Variant* variant = nullptr;  // null for an Exchange
  backends::Tuning tuning;
  ir::Recipe recipe;
  // Set if it runs on the second queue (overlap.hpp): the choice after which the main queue has waited for it.
  std::optional<size_t> joined_after;
  std::set<size_t> late_sums_of;  // earlier choices whose gradients its recipe adds up (merging.hpp)
};

// Graph::prepare's choices, then those of Graph::ops.
using Selection = std::vector<Choice>;

// The choice by whose end this one has ended.
inline size_t ends_after(const Selection& selection, size_t choice) {
  return selection[choice].joined_after.value_or(choice);
}

struct SelectionRules {
  std::vector<const backends::Variant*> variants;  // in the order that they are tried, before the plain kernel
  std::vector<backends::TuningTable> tables;       // likewise
  bool fuse = true;
};

// Every family that the target allows, in order.
std::vector<const backends::Variant*> variants_for(const backends::Target& target);

// A variant and how many of a site's leading ops it does.
struct Cover {
  const backends::Variant* variant = nullptr;
  size_t count = 0;
};

// The variants that may do a site, favoured ones first. If any has the requested algorithm, the others are left out.
std::vector<Cover> covers_of(const backends::Site& site, const SelectionRules& rules);

// Never empty: a variant with nothing to tune has one empty tuning.
std::vector<backends::Tuning> tunings_of(const backends::Variant& variant, const backends::Site& covered);

// A site's key in tuning tables. It spans the longest cover, so that all the rivals for a row do the same work.
std::string tuning_key(const backends::Site& site, const std::vector<Cover>& covers);

// The choice for the leading ops of `reach`, and those for all of it.
Choice choose(const backends::Sites& sites, const backends::OpRange& reach, const SelectionRules& rules);
Selection select_range(const backends::Sites& sites, const backends::OpRange& reach, const SelectionRules& rules);

Selection select(const backends::Sites& sites, const SelectionRules& rules);

// A line for each choice: its layer, ops, variant and tuning.
std::string describe(const ir::Graph& graph, const Selection& selection);

}  // namespace convoy::plan
