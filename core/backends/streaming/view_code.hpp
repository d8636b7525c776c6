#pragma once

// A view's arithmetic as OpenCL C, for kernels/streaming/chain.cl. The expressions are of `e`, an element's place in
// a sample of the op's result.

#include <string>

#include "core/ir/ops/view.hpp"

namespace convoy::backends::streaming {

struct ViewCode {
  std::string picked;  // whether the element has a source; if not, it is zero
  std::string place;   // of that source, in its sample
  bool whole_pieces;   // whether each aligned run of `width` elements has such a run as its source
};

ViewCode gather_code(const ir::ViewShape& shape, int width);
ViewCode scatter_code(const ir::ViewShape& shape, int width);  // for a view that repeats nothing

}  // namespace convoy::backends::streaming
