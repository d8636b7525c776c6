#pragma once

#include <memory>
#include <vector>

#include "core/data/dataset.hpp"
#include "core/ir/step_state.hpp"
#include "core/runtime/device.hpp"

namespace convoy::data {

// Consecutive positions in an epoch's order, which depends on the seed and the epoch alone.
struct MicroBatch {
  int epoch = 1;
  int64_t first = 0;
  int count = 0;
};

struct FeedOptions {
  uint64_t seed = 0;
  bool shuffle = false;
  std::vector<config::AugmentSpec> augment;
  config::NormalizeSpec normalize;
  config::OnBadSample on_bad_sample = config::OnBadSample::error;
  int capacity = 1;  // the plan's samples
  base::DType storage_type = base::DType::f32;
  uint64_t spare_device_bytes = 0;  // for the whole set if it fits in these, or for decoding on the device
  base::Log log;
  bool predicts = false;    // with no augmentation, for a caller that waits
  bool with_labels = true;  // if the plan takes them
  config::Sampling sampling = config::Sampling::uniform;
  int64_t batch_size = 1;  // of the whole job; see RunOrder
};

// A plan's inputs; see ir::Graph. `labels` may be empty when inferring.
struct FeedTargets {
  runtime::Buffer state, images, labels;
  int floats_for_label = 0;  // above 0: the loss takes a class as so many floats, and not as a Label
};

// Brings one replica its micro-batches: decoded ahead of time, then augmented and normalised on the device.
class Feed {
 public:
  Feed(const runtime::Device& device, std::shared_ptr<const Dataset> dataset, const FeedOptions& options,
       const FeedTargets& targets);
  Feed(Feed&&) noexcept;
  ~Feed();

  // Starts loading and returns at once. Keep lookahead() requests open for full speed.
  void request(const MicroBatch& batch);
  size_t lookahead() const;
  void cancel_requests();

  // Enqueues the filling of the targets with the oldest request. `state` goes with it, with `live` and `first_sample`
  // filled in. Returns the indices of the samples delivered, which leave out skipped ones and stay valid until the
  // next call. Waits only if the data is late. Throws base::InputError for a bad sample that is not to be skipped.
  std::span<const int64_t> deliver(const runtime::Queue& queue, ir::StepState state);

  // The device's time that loading has cost so far: its queue stood idle while deliver() waited, or, on a CPU, its
  // cores were reading samples.
  double starved_seconds() const;
  size_t launch_count() const;
  uint64_t device_bytes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy::data
