#include "core/config/conflicts.hpp"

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

}  // namespace convoy::config
