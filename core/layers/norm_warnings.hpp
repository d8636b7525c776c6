#pragma once

#include "core/base/log.hpp"
#include "core/layers/network.hpp"

namespace convoy::layers {

// Warns of the first norm that would see a single value in every full batch.
void warn_of_norms_over_one_value(const Network& network, int64_t batch_size, int micro_batch, bool sync_batch_norm,
                                  const base::Log& log);

}  // namespace convoy::layers
