#pragma once

#include "core/backends/variant.hpp"

namespace convoy::backends {

// Neighbouring ops in Graph::prepare or Graph::ops.
struct OpRange {
  bool prepare = false;
  size_t first = 0, count = 0;

  size_t end() const { return first + count; }
};

std::span<const Op> ops_in(const Graph& graph, const OpRange& range);

// Makes the sites of one graph. The graph must outlive it, and it must outlive them.
class Sites {
 public:
  Sites(const Graph& graph, Target target);
  Sites(const Sites&) = delete;

  const Graph& graph() const { return graph_; }
  const Target& target() const { return target_; }
  Site at(const OpRange& range) const;
  // From `first` up to the next Exchange, the loss or the end: as far as one recipe may reach.
  OpRange reach_from(bool prepare, size_t first) const;

 private:
  const Graph& graph_;
  Target target_;
  std::vector<size_t> read_until_;
};

// What crosses a site's edge: values read before any of its ops writes them, and written values that are needed later.
std::vector<ValueId> inputs_of(const Site& site);
std::vector<ValueId> outputs_of(const Site& site);

// The least that a site's ops need. Only products count as arithmetic, and convolutions by the direct algorithm.
struct Work {
  double flops = 0, bytes = 0;
};
Work work_of(const Site& site);

// The site's ops, joined by " | ".
std::string describe(const Site& site);

}  // namespace convoy::backends
