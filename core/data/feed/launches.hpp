#pragma once

#include "core/data/feed/image_store.hpp"

namespace convoy::data {

struct DeliveryBuffers {
  runtime::Buffer packet, stored, normalize;
  FeedTargets targets;
  int label_words = 0;
};

// The kernels that fill the targets, in order: one, after one for each color_jitter and one for stored targets.
std::vector<runtime::Kernel> bind_delivery(const StoreInputs& inputs, const DeliveryBuffers& buffers);

}  // namespace convoy::data
