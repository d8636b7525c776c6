#pragma once

#include "core/data/dataset.hpp"

namespace convoy::data {

struct BadSample {
  int64_t index = 0;
  std::string message;  // names the sample and the cause
};

// Reads every sample, on all cores. An image that holds a NaN or an infinity is listed too.
std::vector<BadSample> find_bad_samples(const Dataset& dataset);

// Throws base::InputError, which names the first sample whose class a model with so many outputs cannot give.
void require_labels_below(const Dataset& dataset, int64_t outputs);

}  // namespace convoy::data
