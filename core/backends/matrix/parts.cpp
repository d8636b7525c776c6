#include "core/backends/matrix/parts.hpp"

#include "core/backends/matrix/slab_choice.hpp"

namespace convoy::backends::matrix {

bool takes_parts(const Target& target, base::DType storage_type, const ConvShape& shape, int first_channels) {
  return runs_on_tensor_cores(target, storage_type, shape) && shape.groups == 1 && first_channels % 8 == 0 &&
         shape.input.channels % 8 == 0 && shape.input.channels >= least_channels;
}

bool reads_parts(const Target& target, base::DType storage_type, const JoinChannels& join, const Op& reader) {
  const auto* forward = reader.as<Convolve>();
  const auto* gradient = reader.as<ConvWeightGradient>();
  const bool reads_whole = (forward != nullptr && forward->x == join.whole && forward->weight != join.whole) ||
                           (gradient != nullptr && gradient->x == join.whole && gradient->dy != join.whole);
  return reads_whole && join.parts.size() == 2 && conv_shape_of(reader)->input.channels == join.extent.channels &&
         takes_parts(target, storage_type, *conv_shape_of(reader), join.part_channels[0]);
}

const JoinChannels* unstored_join(const Site& site) {
  const auto* join = site.op<JoinChannels>();
  if (join == nullptr || site.ops.size() < 2 || site.escapes(join->whole, 2)) return nullptr;
  return reads_parts(site.target, site.graph.storage_type, *join, site.ops[1]) ? join : nullptr;
}

}  // namespace convoy::backends::matrix
