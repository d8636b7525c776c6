#include "core/data/feed/image_store.hpp"

namespace convoy::data {

size_t StoreInputs::sample_bytes() const {
  const size_t image = dataset->info().stored_bytes();
  return stores_targets ? base::round_up(static_cast<int64_t>(image), sizeof(float)) + target_bytes() : image;
}

void StoreInputs::read_sample(int64_t sample, const BoxChooser& crop, std::span<std::byte> stored) const {
  const std::span<std::byte> pixels = stored.first(dataset->info().stored_bytes());
  std::span<float> target;
  if (stores_targets)
    target = {reinterpret_cast<float*>(stored.last(target_bytes()).data()), target_bytes() / sizeof(float)};
  if (!crop) {
    dataset->read_stored(sample, pixels);
    if (stores_targets) dataset->read_target(sample, target);
    return;
  }
  Crop chosen;
  dataset->read_crop(
      sample,
      [&](int height, int width) {
        return (chosen = {crop(height, width), height, width}).box;
      },
      pixels);
  if (stores_targets) dataset->read_target_crop(sample, chosen, target);
}

void StoreInputs::list_samples(const MicroBatch& batch, SampleList& list) const {
  const int64_t samples = dataset->info().samples;
  const EpochOrder order(samples, options.shuffle, options.seed, batch.epoch);
  const int count = batch.count + (batch.count > 0 && augmentation.blends() ? 1 : 0);
  list.epoch = batch.epoch;
  list.live = batch.count;
  list.entries.clear();
  for (int row = 0; row < count; ++row) {
    const int64_t position = batch.first + row < samples ? batch.first + row : 0;
    const int64_t ticket = order.sample_at(position);
    list.entries.push_back({sampler.sample_for(batch.epoch, ticket), ticket, 0, row + 1 < count});
  }
}

}  // namespace convoy::data
