#include "parallel/train/best_epoch.hpp"

#include <cmath>

namespace convoy::parallel {
namespace {

using config::Monitor;

// Absent where the loss alone decides.
std::optional<double> monitored_accuracy(const EpochReport& report, Monitor monitor) {
  switch (monitor) {
    case Monitor::automatic:
      if (report.validation->mean_iou) return report.validation->mean_iou;
      return report.validation->accuracy ? report.validation->accuracy : report.validation->mean_average_precision;
    case Monitor::val_miou:
      return report.validation->mean_iou;
    case Monitor::val_map:
      return report.validation->mean_average_precision;
    case Monitor::val_accuracy:
      return report.validation->accuracy;
    case Monitor::val_top5_accuracy:
      return report.validation->top5_accuracy;
    case Monitor::val_balanced_accuracy:
      return report.validation->balanced_accuracy;
    case Monitor::val_macro_f1:
      return report.validation->macro_f1;
    case Monitor::train_accuracy:
      return report.train_accuracy;
    case Monitor::val_loss:
    case Monitor::train_loss:
      break;
  }
  return std::nullopt;
}

}  // namespace

bool note_if_best(RunProgress& progress, const EpochReport& report, Monitor monitor) {
  const bool is_of_training = monitor == Monitor::train_loss || monitor == Monitor::train_accuracy;
  if (!is_of_training && !report.validation) return false;
  const double accuracy = monitored_accuracy(report, monitor).value_or(0);
  const double loss = is_of_training ? report.train_loss : report.validation->loss;
  const bool better = progress.best_epoch == 0 || accuracy > progress.best_accuracy ||
                      (accuracy == progress.best_accuracy && loss < progress.best_loss);
  if (!better || !std::isfinite(loss)) return false;
  progress.best_epoch = report.epoch;
  progress.best_accuracy = accuracy;
  progress.best_loss = loss;
  return true;
}

}  // namespace convoy::parallel
