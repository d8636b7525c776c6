#include "parallel/train/learning_rate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace convoy::parallel {

double learning_rate(const config::ScheduleSpec& schedule, double base_rate, int64_t steps_done,
                     int64_t steps_per_epoch, int epochs) {
  const auto done = static_cast<double>(steps_done), per_epoch = static_cast<double>(steps_per_epoch);
  const double warmup = std::floor(schedule.warmup_epochs * per_epoch);
  if (done < warmup) return base_rate * (done + 1) / warmup;
  const double progress = std::min(1.0, (done - warmup) / std::max(1.0, per_epoch * epochs - warmup));
  switch (schedule.type) {
    case config::ScheduleType::cosine:
      return base_rate * ((1 + std::cos(std::numbers::pi * progress)) / 2);
    case config::ScheduleType::linear:
      return base_rate * (1 - progress);
    case config::ScheduleType::step: {
      const auto is_passed = [&](int epoch) { return done >= epoch * per_epoch; };
      const auto passed = std::count_if(schedule.milestones.begin(), schedule.milestones.end(), is_passed);
      return base_rate * std::pow(schedule.gamma, static_cast<double>(passed));
    }
    case config::ScheduleType::constant:
      break;
  }
  return base_rate;
}

}  // namespace convoy::parallel
