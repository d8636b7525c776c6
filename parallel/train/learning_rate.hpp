#pragma once

#include "core/config/experiment.hpp"

namespace convoy::parallel {

// The learning rate after `steps_done` steps.
double learning_rate(const config::ScheduleSpec& schedule, double base_rate, int64_t steps_done,
                     int64_t steps_per_epoch, int epochs);

}  // namespace convoy::parallel
