#pragma once

#include "core/data/feed/image_store.hpp"

namespace convoy::data {

struct DeliveryBuffers {
  runtime::Buffer packet, stored, normalize;
  runtime::Buffer tables;  // of tone_table_bytes; empty if that is 0
  FeedTargets targets;
  int label_words = 0;
};

size_t tone_table_bytes(const StoreInputs& inputs);

// The kernels that fill the targets, in order: one, after one for each jitter or tone stage and one for stored targets.
std::vector<runtime::Kernel> bind_delivery(const StoreInputs& inputs, const DeliveryBuffers& buffers);

}  // namespace convoy::data
