#include "parallel/step/prefetchers.hpp"

#include <utility>

namespace convoy::parallel {

// Passes for one dataset after another. It is no plain array, so no device keeps a copy.
class Prefetchers::StandIn final : public data::Dataset {
 public:
  explicit StandIn(const data::DatasetInfo& form)
      : info_{.shape = form.shape,
              .target = form.target,
              .pixel_type = form.pixel_type,
              .stages_whole_images = form.stages_whole_images} {}

  bool can_pass_for(const data::DatasetInfo& other) const {
    return other.shape == info_.shape && other.target == info_.target && other.pixel_type == info_.pixel_type &&
           other.stages_whole_images == info_.stages_whole_images;
  }
  void pass_for(std::shared_ptr<const data::Dataset> source) {
    source_ = std::move(source);
    info_.samples = source_ ? source_->info().samples : 0;
  }

  const data::DatasetInfo& info() const override { return info_; }
  int label(int64_t index) const override { return source_->label(index); }
  void read_target(int64_t index, std::span<float> target) const override { source_->read_target(index, target); }
  void read_image(int64_t index, std::span<float> pixels) const override { source_->read_image(index, pixels); }
  void read_stored(int64_t index, std::span<std::byte> pixels) const override { source_->read_stored(index, pixels); }
  void read_or_stage(int64_t index, const data::BoxChooser& choose, data::StagingRow& staging,
                     std::span<std::byte> pixels) const override {
    source_->read_or_stage(index, choose, staging, pixels);
  }
  std::string sample_name(int64_t index) const override { return source_->sample_name(index); }

 private:
  data::DatasetInfo info_;
  std::shared_ptr<const data::Dataset> source_;
};

void Prefetchers::attach(const std::shared_ptr<const data::Dataset>& dataset, const data::FeedOptions& options,
                         DatasetLifetime lifetime) {
  detach();
  if (lifetime == DatasetLifetime::call && stand_in_ && stand_in_->can_pass_for(dataset->info())) {
    return stand_in_->pass_for(dataset);
  }
  prefetchers_.clear();
  stand_in_.reset();
  const auto stand_in = lifetime == DatasetLifetime::call ? std::make_shared<StandIn>(dataset->info()) : nullptr;
  if (stand_in) stand_in->pass_for(dataset);
  for (size_t replica = 0; replica < targets_.size(); ++replica) {
    data::Feed feed(replicas_.all[replica].front().device, stand_in ? stand_in : dataset, options, targets_[replica]);
    prefetchers_.emplace_back(std::move(feed), assigner_, job_.topology.first_replica + static_cast<int>(replica));
  }
  // Only a complete set of feeds is kept.
  stand_in_ = stand_in;
}

void Prefetchers::detach() {
  replicas_.settle();
  if (!stand_in_) return prefetchers_.clear();
  restart({}, 1, 0);
  stand_in_->pass_for(nullptr);
}

void Prefetchers::restart(const Epochs& epochs, int64_t first_step, int64_t last_step) {
  for (Prefetcher& prefetcher : prefetchers_) prefetcher.restart(epochs, first_step, last_step);
}

}  // namespace convoy::parallel
