#pragma once

// The host's side of kernels/matrix/parts.cl.

#include "core/backends/variant.hpp"

namespace convoy::backends::matrix {

// Whether the tiles can take this convolution's input, and its gradient, as two tensors.
bool takes_parts(const Target& target, base::DType storage_type, const ConvShape& shape, int first_channels);

// Whether `reader` is a convolution or a weight gradient that can read the join's parts in place of the whole.
bool reads_parts(const Target& target, base::DType storage_type, const JoinChannels& join, const Op& reader);

// The site's first op, if it is a join that only the next op reads, and as parts.
const JoinChannels* unstored_join(const Site& site);

}  // namespace convoy::backends::matrix
