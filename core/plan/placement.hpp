#pragma once

// The third stage of planning: where each tensor lies. Needs no device.

#include <optional>

#include "core/plan/selection.hpp"

namespace convoy::plan {

// Memory that is in use from one choice to another, both included.
struct Lifetime {
  uint64_t bytes = 0;
  size_t first = 0, last = 0;
  bool alone = false;  // it gets a buffer to itself
};

struct Spot {
  size_t buffer = 0;
  uint64_t offset = 0, bytes = 0;
};

struct Packing {
  std::vector<uint64_t> buffer_bytes;
  std::vector<Spot> spots;  // by lifetime
};

// Lifetimes that meet share no bytes. A buffer passes `largest_buffer` only where one lifetime does.
Packing pack(const std::vector<Lifetime>& lifetimes, uint64_t alignment, uint64_t largest_buffer);

struct Placement {
  std::vector<uint64_t> buffer_bytes;
  std::vector<std::optional<Spot>> values;  // none for parameters, and for temporaries that no launch names
  std::vector<std::vector<Spot>> scratch;   // by choice

  uint64_t bytes() const;
};

Placement place(const ir::Graph& graph, const Selection& selection, const runtime::Abilities& device,
                bool separate_buffers);

}  // namespace convoy::plan
