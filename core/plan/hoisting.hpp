#pragma once

// A graph with no backward pass is replayed many times on the same weights. The launches that pack those weights are
// hoisted out of its passes: they run with Graph::prepare, and their scratch is kept.

#include <set>

#include "core/ir/recipe.hpp"

namespace convoy::plan {

struct Hoisted {
  std::set<size_t> launches;
  std::set<int> scratch;
};

bool packs_fixed_weights(const ir::Graph& graph, const ir::KernelLaunch& launch);

Hoisted hoisted_from(const ir::Graph& graph, const ir::Recipe& recipe);

}  // namespace convoy::plan
