#include <gmock/gmock.h>

#include "parallel/step/metrics.hpp"
#include "parallel/train/best_epoch.hpp"

namespace convoy::parallel {
namespace {

TEST(Scores, AreAveragedOverTheClassesThatOccur) {
  const std::vector<ClassCounts> classes = class_counts({3, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0}, 4);
  EXPECT_DOUBLE_EQ(balanced_accuracy(classes).value(), (3.0 / 4 + 1.0 / 2) / 2);
  EXPECT_DOUBLE_EQ(macro_f1(classes).value(), (6.0 / 7 + 1.0 / 2 + 0) / 3);
  EXPECT_EQ(classes.at(0).precision(), 1);
  EXPECT_EQ(classes.at(3).f1(), 0);
}

TEST(BestEpoch, FollowsTheMonitoredField) {
  using config::Monitor;
  const std::vector<Monitor> fields{
      Monitor::val_loss,     Monitor::val_accuracy, Monitor::val_top5_accuracy, Monitor::val_balanced_accuracy,
      Monitor::val_macro_f1, Monitor::train_loss,   Monitor::train_accuracy};
  for (int monitored = 0; monitored < std::ssize(fields); ++monitored) {
    RunProgress progress;
    // Each field is at its best in an epoch of its own.
    for (int epoch = 1; epoch <= std::ssize(fields); ++epoch) {
      const auto at = [epoch](int best_epoch) { return epoch == best_epoch ? 0.9 : 0.5; };
      const EpochReport report{.epoch = epoch,
                               .train_loss = 1 - at(6),
                               .train_accuracy = at(7),
                               .validation = Evaluation{1, 1 - at(1), at(2), at(3), at(4), at(5)}};
      note_if_best(progress, report, fields[monitored]);
    }
    EXPECT_EQ(progress.best_epoch, monitored + 1);
  }
}

}  // namespace
}  // namespace convoy::parallel
