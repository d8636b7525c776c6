#pragma once

#include "core/config/experiment.hpp"

namespace convoy::config {

// Throws base::InputError, which starts with the key to blame, for train and parallel settings that exclude each other
// on any devices.
void refuse_conflicts(const TrainSpec& train, const ParallelSpec& parallel);

// The same for a train.monitor or early stopping that has no figure to go by.
void require_validation_for_monitor(const TrainSpec& train, bool has_validation);
void require_monitored_field(Monitor monitor, LossType loss, const TargetInfo& target);

}  // namespace convoy::config
