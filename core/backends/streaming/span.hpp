#pragma once

// The launch shape of kernels/streaming/span.cl, which the streaming variants share.

#include <numeric>

#include "core/backends/variant.hpp"

namespace convoy::backends::streaming {

// Whether the kernels can take a tensor on this target.
bool streams(const Site& site, const Extent& extent);
bool streams(const Site& site, const PoolShape& shape);

// A pass by sample has a row of work-groups for each one at least, and drivers limit their count.
inline bool streams_by_sample(const Extent& extent) { return extent.samples <= 1 << 15; }

// Masks, and the kernels that also do a product, need whole chunks of 8 channels.
inline bool fills_chunks(const Extent& extent) { return extent.channels % 8 == 0; }

struct Pass {
  const char* file;
  const char* kernel;
  Extent extent;
  const PoolShape* pool = nullptr;
  bool sums = false;  // fewer, longer spans, since each leaves a row of partial sums
  bool descending = true;
  int groups = 0;               // a group norm's
  bool by_sample = groups > 0;  // no span has rows of two samples
  int widest = 8;               // a multiple of the channels that one access moves

  int side = 1;  // of the square of pixels that a row stands for

  bool may_finish = false;  // its kernel can add up the partial sums itself

  int64_t sample_rows() const { return base::ceil_div(extent.height, side) * base::ceil_div(extent.width, side); }
  int width() const { return std::gcd(extent.channels, widest); }
};

// Whether a pass adds up its own partial sums. That saves a launch, which pays where the pass is short.
bool finishes_sums(const Site& site, const Pass& pass);

// With the defines of common/chunks.cl.
runtime::ProgramSource streaming_source(const Site& site, const char* file);

// A launch with the arguments that all passes start with. Its grid's second size is the count of spans.
KernelLaunch launch_pass(const Site& site, const Pass& pass, const Tuning& tuning);
void add_arguments(KernelLaunch& launch, const Arguments& arguments);

std::vector<Tuning> span_tunings(const Site& site);

}  // namespace convoy::backends::streaming
