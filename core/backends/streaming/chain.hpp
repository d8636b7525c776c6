#pragma once

// A chain is a run of ops that each work value by value on tensors of one size, or sum such a tensor by channel.
// Its kernel is kernels/streaming/chain.cl, with a body that is written from the ops.

#include <optional>

#include "core/backends/streaming/span.hpp"

namespace convoy::backends::streaming {

// What an op asks of the chain that it is in.
struct Link {
  Extent extent;              // of the values that it walks over
  int channels = 0;           // 0 if any cut into rows will do
  bool by_sample = false;     // it has a constant or a sum for each sample
  bool sums = false;          // its results are ready only after the pass
  ValueId viewed = no_value;  // an input that it reads at other places than it writes
};

// Nothing for an op that no chain can hold.
std::optional<Link> link_of(const Op& op);

// Whether a chain should. A CPU has better kernels of its own for norms, activations and pools.
bool suits_chain(const Op& op, const runtime::Abilities& device);

// Adds a pass that does the site's ops from `first` to `end`, and finds again what they need of those before.
void add_chain_pass(Recipe& recipe, const Site& site, const Tuning& tuning, const Pass& pass, size_t first, size_t end);

}  // namespace convoy::backends::streaming
