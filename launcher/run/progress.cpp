#include "launcher/run/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "launcher/console.hpp"

namespace convoy::launcher {

Progress::Progress(int epochs, int64_t steps_per_epoch, bool several_replicas)
    : epochs_(epochs),
      steps_per_epoch_(steps_per_epoch),
      several_replicas_(several_replicas),
      live_(has_live_terminal()) {}

void Progress::show(const parallel::StepReport& report) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (first_step_ == 0) {
    first_step_ = report.step;
    started_ = last_shown_ = now;
    return;
  }
  samples_ += report.samples;
  if (report.skipped) return;
  recent_loss_ += report.loss;
  ++recent_steps_;
  // Lines come often at first, and then at most once a minute.
  const auto pause = live_ ? 100ms : std::clamp<Clock::duration>((now - started_) / 10, 5s, 60s);
  if (now - last_shown_ < pause) return;
  (live_ ? show_status : print_line)(status_line(report, now));
  last_shown_ = now;
  recent_loss_ = 0;
  recent_steps_ = 0;
}

std::string Progress::status_line(const parallel::StepReport& report, Clock::time_point now) const {
  constexpr int64_t bar_width = 16;
  const double seconds = std::chrono::duration<double>(now - started_).count();
  const double seconds_per_step = seconds / static_cast<double>(report.step - first_step_);
  const int64_t in_epoch = (report.step - 1) % steps_per_epoch_ + 1;
  const std::string position =
      live_ ? fmt::format("[{:<{}}]", std::string(bar_width * in_epoch / steps_per_epoch_, '='), bar_width)
            : fmt::format(" step {}/{}", in_epoch, steps_per_epoch_);
  return fmt::format("epoch {}/{} {}  loss {:.4f}  {} images/s  {} left", report.epoch, epochs_, position,
                     recent_loss_ / recent_steps_,
                     base::format_count(std::llround(static_cast<double>(samples_) / seconds)),
                     format_duration(seconds_per_step * static_cast<double>(epochs_ * steps_per_epoch_ - report.step)));
}

void Progress::show(const parallel::EpochReport& report) {
  std::string line = fmt::format("epoch {}/{}  train_loss {:.4f}", report.epoch, epochs_, report.train_loss);
  if (const auto& validation = report.validation) {
    line += fmt::format("  val_loss {:.4f}", validation->loss);
    if (validation->accuracy) line += "  val_accuracy " + format_percent(*validation->accuracy);
    if (validation->mean_iou) line += "  val_miou " + format_percent(*validation->mean_iou);
    if (validation->mean_average_precision) line += "  val_map " + format_percent(*validation->mean_average_precision);
  }
  line += "  " + speed_text(report);
  if (report.skipped_samples > 0) line += fmt::format("  bad samples skipped: {}", report.skipped_samples);
  print_line(line);
}

std::string Progress::speed_text(const parallel::EpochReport& report) const {
  std::string text = fmt::format("{} images/s  (data {:.1f} s, compute {:.1f} s",
                                 base::format_count(std::llround(report.images_per_second)), report.data_seconds,
                                 report.compute_seconds);
  if (several_replicas_) {
    text += fmt::format(", communication {:.1f} s, slowest rank {}", report.communication_seconds, report.slowest_rank);
  }
  return text + ")";
}

}  // namespace convoy::launcher
