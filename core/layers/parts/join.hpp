#pragma once

#include <algorithm>

#include "core/ir/builder.hpp"
#include "core/ir/ops/channels.hpp"

namespace convoy::layers {

// A DenseNet may join all its earlier parts anew in each layer. Extending the last such join gives the same result,
// and the gradient is then two slices, not one for each part.
inline ir::JoinChannels extending_earlier_joins(const ir::Builder& builder, ir::JoinChannels join) {
  for (const ir::Op& op : builder.graph.ops) {
    const auto* earlier = op.as<ir::JoinChannels>();
    if (earlier == nullptr || earlier->parts.size() >= join.parts.size() ||
        earlier->extent.pixels() != join.extent.pixels() ||
        !std::equal(earlier->parts.begin(), earlier->parts.end(), join.parts.begin())) {
      continue;
    }
    const auto count = std::ssize(earlier->parts);
    join.parts.erase(join.parts.begin() + 1, join.parts.begin() + count);
    join.part_channels.erase(join.part_channels.begin() + 1, join.part_channels.begin() + count);
    join.parts.front() = earlier->whole;
    join.part_channels.front() = earlier->extent.channels;
  }
  return join;
}

}  // namespace convoy::layers
