#include "parallel/step/prefetcher.hpp"

namespace convoy::parallel {

data::FeedOptions feed_options(const JobContext& job, config::Precision precision, int capacity, uint64_t spare_bytes) {
  // Two sets may lie on a device, and the driver and other programs need room as well.
  const uint64_t for_data = std::min<uint64_t>(spare_bytes / 4, uint64_t{1} << 30);
  return {.seed = job.experiment.seed,
          .normalize = job.experiment.data.normalize,
          .on_bad_sample = job.experiment.data.on_bad_sample,
          .capacity = capacity,
          .storage_type = job.graph_options(capacity, precision).storage_type,
          .spare_device_bytes = for_data,
          .log = job.log};
}

void Prefetcher::restart(const Epochs& epochs, int64_t first_step, int64_t last_step) {
  feed_.cancel_requests();
  open_requests_ = 0;
  epochs_ = epochs;
  next_step_ = first_step;
  last_step_ = last_step;
  batch_.samples = -1;
  indices_left_ = 0;
  request_ahead();
}

std::span<const int64_t> Prefetcher::deliver(const runtime::Queue& queue, const ir::StepState& state) {
  const std::span<const int64_t> delivered = feed_.deliver(queue, state);
  --open_requests_;
  request_ahead();
  return delivered;
}

void Prefetcher::request_ahead() {
  for (; open_requests_ < std::max<size_t>(feed_.lookahead(), 1); ++open_requests_, --indices_left_) {
    if (indices_left_ == 0) {
      if (next_step_ > last_step_) return;
      const Batch batch = epochs_.batch_of(next_step_++);
      if (batch.samples != batch_.samples) run_ = assigner_.assign(batch)[replica_];
      batch_ = batch;
      next_index_ = run_.first;
      indices_left_ = std::max(run_.size(), 1);
    }
    const Batch part = batch_.micro_batch(next_index_++, assigner_.micro_batch());
    feed_.request({part.epoch, part.first, run_.size() == 0 ? 0 : static_cast<int>(part.samples)});
  }
}

}  // namespace convoy::parallel
