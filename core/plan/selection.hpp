#pragma once

// The second stage of planning: which variant does which ops. Needs no device.

#include "core/ops/sites.hpp"
#include "core/ops/tuning_table.hpp"

namespace convoy::plan {

struct Choice {
  ops::OpRange range;
  const ops::Variant* variant = nullptr;  // null for an Exchange
  ops::Tuning tuning;
  ops::Recipe recipe;
};

// Graph::prepare's choices, then those of Graph::ops.
using Selection = std::vector<Choice>;

struct SelectionRules {
  std::vector<const ops::Variant*> variants;  // in the order that they are tried
  std::vector<ops::TuningTable> tables;       // likewise
  bool fuse = true;
};

// Every family that the target allows, in order.
std::vector<const ops::Variant*> variants_for(const ops::Target& target);
bool is_plain(const ops::Variant& variant);

// A variant and how many of a site's leading ops it does.
struct Cover {
  const ops::Variant* variant = nullptr;
  size_t count = 0;
};

// The variants that may do a site, favoured ones first. If any has the requested algorithm, the others are left out.
std::vector<Cover> covers_of(const ops::Site& site, const SelectionRules& rules);

// Never empty: a variant with nothing to tune has one empty tuning.
std::vector<ops::Tuning> tunings_of(const ops::Variant& variant, const ops::Site& covered);

// A site's key in tuning tables. It spans the longest cover, so that all the rivals for a row do the same work.
std::string tuning_key(const ops::Site& site, const std::vector<Cover>& covers);

// The choice for the leading ops of `reach`, and those for all of it.
Choice choose(const ops::Sites& sites, const ops::OpRange& reach, const SelectionRules& rules);
Selection select_range(const ops::Sites& sites, const ops::OpRange& reach, const SelectionRules& rules);

Selection select(const ops::Sites& sites, const SelectionRules& rules);

// A line for each choice: its layer, ops, variant and tuning.
std::string describe(const ops::Graph& graph, const Selection& selection);

}  // namespace convoy::plan
