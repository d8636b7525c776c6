#include "core/data/feed/image_store.hpp"

#include "core/data/feed/run_order.hpp"

namespace convoy::data {

size_t StoreInputs::sample_bytes() const {
  const size_t image = dataset->info().stored_bytes();
  return stores_targets ? base::round_up(static_cast<int64_t>(image), sizeof(float)) + target_bytes() : image;
}

void StoreInputs::read_sample(int64_t sample, const BoxChooser& crop, std::span<std::byte> stored,
                              StagingRow* staging) const {
  const std::span<std::byte> pixels = stored.first(dataset->info().stored_bytes());
  Crop chosen;
  BoxChooser choose;
  if (crop) choose = [&](int height, int width) { return (chosen = {crop(height, width), height, width}).box; };
  if (staging != nullptr) {
    dataset->read_or_stage(sample, choose, *staging, pixels);
  } else {
    crop ? dataset->read_crop(sample, choose, pixels) : dataset->read_stored(sample, pixels);
  }
  if (!stores_targets) return;
  const std::span target(reinterpret_cast<float*>(stored.last(target_bytes()).data()), target_bytes() / sizeof(float));
  crop ? dataset->read_target_crop(sample, chosen, target) : dataset->read_target(sample, target);
}

void StoreInputs::list_samples(const MicroBatch& batch, SampleList& list) const {
  const int64_t samples = dataset->info().samples;
  const EpochOrder order(samples, options.shuffle, options.seed, batch.epoch);
  std::optional<RunOrder> runs;
  if (options.shuffle && dataset->info().shuffles_in_runs)
    runs.emplace(samples, options.batch_size, options.seed, batch.epoch);
  const int count = batch.count + (batch.count > 0 && augmentation.blends() ? 1 : 0);
  list.epoch = batch.epoch;
  list.live = batch.count;
  list.entries.clear();
  for (int row = 0; row < count; ++row) {
    const int64_t position = batch.first + row < samples ? batch.first + row : 0;
    const auto [ticket, run] = runs ? runs->at(position) : RunOrder::Place{order.sample_at(position)};
    list.entries.push_back(
        {sampler.sample_for(batch.epoch, ticket), ticket, 0, row + 1 < count, row < batch.count ? run : 0});
  }
}

}  // namespace convoy::data
