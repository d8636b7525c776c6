#pragma once

// Which targets go with a model and a loss.

#include "core/layers/network.hpp"

namespace convoy::layers {

// What the loss compares an output of this shape with.
config::TargetInfo target_for(base::ImageShape output, config::LossType loss);

// How many classes such an output tells apart. Under binary cross-entropy, one logit stands for two.
int classes_of(base::ImageShape output, config::LossType loss);

// Throws base::InputError unless the loss and its options suit the model's outputs.
void check_loss(const Network& network, const config::LossSpec& loss);

// The same, and unless it can compare them with the data's targets, whose class numbers are below `classes`.
void check_labels(const Network& network, const config::LossSpec& loss, const config::TargetInfo& target, int classes);

}  // namespace convoy::layers
