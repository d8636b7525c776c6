#include "parallel/train/learning_rate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace convoy::parallel {
namespace {

// From 1 to 0, as `progress` goes from 0 to 1.
double cosine_fall(double progress) { return (1 + std::cos(std::numbers::pi * progress)) / 2; }

// PyTorch's OneCycleLR, as a factor of the peak.
double one_cycle(const config::ScheduleSpec& schedule, double done, double steps) {
  const double first = 1 / schedule.div_factor, last = first / schedule.final_div_factor;
  const double peak = schedule.pct_start * steps - 1;
  if (done < peak) return std::lerp(1.0, first, cosine_fall(done / peak));
  return std::lerp(last, 1.0, cosine_fall(std::min(1.0, (done - peak) / (steps - 1 - peak))));
}

double piecewise(const std::vector<std::array<double, 2>>& points, double epochs) {
  const auto next = std::ranges::find_if(points, [&](const auto& point) { return point[0] > epochs; });
  if (next == points.begin()) return points.front()[1];
  if (next == points.end()) return points.back()[1];
  const std::array<double, 2>&from = next[-1], &to = *next;
  return std::lerp(from[1], to[1], (epochs - from[0]) / (to[0] - from[0]));
}

}  // namespace

double learning_rate(const config::ScheduleSpec& schedule, double base_rate, int64_t steps_done,
                     int64_t steps_per_epoch, int epochs) {
  const auto done = static_cast<double>(steps_done), per_epoch = static_cast<double>(steps_per_epoch);
  const double warmup = std::floor(schedule.warmup_epochs * per_epoch), least = schedule.min_lr;
  if (done < warmup) return base_rate * (done + 1) / warmup;
  const double progress = std::min(1.0, (done - warmup) / std::max(1.0, per_epoch * epochs - warmup));
  switch (schedule.type) {
    case config::ScheduleType::cosine:
      return least + (base_rate - least) * cosine_fall(progress);
    case config::ScheduleType::linear:
      return least + (base_rate - least) * (1 - progress);
    case config::ScheduleType::step: {
      const auto is_passed = [&](int epoch) { return done >= epoch * per_epoch; };
      const auto passed = std::count_if(schedule.milestones.begin(), schedule.milestones.end(), is_passed);
      return std::max(least, base_rate * std::pow(schedule.gamma, static_cast<double>(passed)));
    }
    case config::ScheduleType::one_cycle:
      return base_rate * one_cycle(schedule, done, per_epoch * epochs);
    case config::ScheduleType::piecewise:
      return base_rate * piecewise(schedule.points, done / per_epoch);
    case config::ScheduleType::constant:
      break;
  }
  return base_rate;
}

}  // namespace convoy::parallel
