#include "core/data/feed/image_store.hpp"

#include "core/data/feed/order.hpp"

namespace convoy::data {

void StoreInputs::list_samples(const MicroBatch& batch, SampleList& list) const {
  const int64_t samples = dataset->info().samples;
  const EpochOrder order(samples, options.shuffle, options.seed, batch.epoch);
  const int count = batch.count + (batch.count > 0 && augmentation.blends() ? 1 : 0);
  list.epoch = batch.epoch;
  list.live = batch.count;
  list.entries.clear();
  for (int row = 0; row < count; ++row) {
    const int64_t position = batch.first + row;
    list.entries.push_back({order.sample_at(position < samples ? position : 0), 0, row + 1 < count});
  }
}

}  // namespace convoy::data
