#include "core/config/conflicts.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"

namespace convoy::config {

using base::require;

void refuse_conflicts(const TrainSpec& train, const ParallelSpec& parallel) {
  require(!train.deterministic || train.micro_batch,
          "train.deterministic: needs train.micro_batch, so that the work is cut the same way on any layout");
  require(!train.deterministic || parallel.compression == Compression::none,
          "parallel.compression: cannot go with train.deterministic; set it to none");
  require(!train.deterministic || parallel.transport != Transport::nccl,
          "parallel.transport: nccl adds in an order of its own, so it cannot go with train.deterministic; use auto");
  require(
      !parallel.balance || !parallel.sync_batch_norm,
      "parallel.balance: cannot go with parallel.sync_batch_norm, which allows a replica one micro-batch; keep one");
  require(!parallel.balance || train.micro_batch,
          "parallel.balance: needs train.micro_batch, the unit that is shared out");
  require(!parallel.sync_batch_norm || parallel.pipeline_stages == 1,
          "parallel.sync_batch_norm: cannot go with parallel.pipeline_stages above 1; keep one");
}

void require_monitored_field(Monitor monitor, LossType loss, const TargetInfo& target) {
  const bool is_binary = loss == LossType::binary_cross_entropy,
             has_masks = target.has_pixels() && !is_regression(loss);
  const bool has_class = target.is_label() || (is_binary && target.shape.count() == 1);
  const std::map<Monitor, bool> is_reported{{Monitor::val_accuracy, has_class || has_masks},
                                            {Monitor::val_balanced_accuracy, has_class || has_masks},
                                            {Monitor::val_macro_f1, has_class || has_masks},
                                            {Monitor::val_top5_accuracy, has_class},
                                            {Monitor::val_miou, has_masks},
                                            {Monitor::val_map, is_binary && !has_masks},
                                            {Monitor::train_accuracy, loss == LossType::cross_entropy}};
  require(!is_reported.contains(monitor) || is_reported.at(monitor),
          fmt::format("train.monitor: there is no such figure under {} with {}; choose another, such as val_loss",
                      name_of(loss), target.text()));
}

void require_validation_for_monitor(const TrainSpec& train, bool has_validation) {
  if (has_validation || train.monitor == Monitor::train_loss || train.monitor == Monitor::train_accuracy) return;
  require(train.monitor == Monitor::automatic,
          "train.monitor: needs validation samples; give data.val or data.val_split");
  require(!train.patience, "train.early_stopping: needs validation samples; give data.val or data.val_split");
}

}  // namespace convoy::config
