#pragma once

// A whole set's targets, as they bear on a model and a loss.

#include "core/data/dataset.hpp"
#include "core/layers/network.hpp"

namespace convoy::data {

// Throws base::InputError, which names the first sample with a class that a model with so many outputs cannot give.
void require_labels_below(const Dataset& dataset, int64_t outputs);

// Throws base::InputError unless the loss can compare the model's outputs with every target.
void require_labels_suit(const Dataset& dataset, const layers::Network& network, const config::LossSpec& loss);

// For each class, the inverse of its share of the samples or pixels, or 0 if it has none.
std::vector<double> balanced_class_weights(const Dataset& dataset, int classes);

// Key points and boxes stay where they are when their image is flipped, cropped or turned.
void warn_of_unmoved_targets(const DatasetInfo& info, const config::Experiment& experiment, const base::Log& log);

}  // namespace convoy::data
