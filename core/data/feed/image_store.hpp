#pragma once

#include "core/data/feed/feed.hpp"
#include "core/data/feed/order.hpp"
#include "core/data/feed/packet.hpp"

namespace convoy::data {

// Where a feed's images wait on the device. All calls come from one thread.
class ImageStore {
 public:
  struct Ready {
    MicroBatch batch;
    const SampleList& samples;
    size_t buffer = 0;
  };

  virtual ~ImageStore() = default;
  virtual std::vector<runtime::Buffer> buffers() const = 0;
  virtual uint64_t scratch_bytes() const { return 0; }  // on the device, besides buffers()
  virtual double starved_seconds() const { return 0; }  // see Feed
  virtual size_t lookahead() const = 0;
  virtual void request(const MicroBatch& batch) = 0;
  virtual void cancel_requests() = 0;

  // The oldest request. Commands that are put on `queue` from now until release() may read its buffer.
  virtual Ready acquire(const runtime::Queue& queue) = 0;
  virtual void release(const runtime::Queue& queue) = 0;
};

// What the stores are made from. It outlives them.
struct StoreInputs {
  runtime::Device device;
  std::shared_ptr<const Dataset> dataset;
  FeedOptions options;
  Augmentation augmentation;
  Sampler sampler;
  bool stores_targets = false;  // each as floats after its image, which is padded to whole floats

  size_t target_bytes() const { return stores_targets ? dataset->info().target.shape.count() * sizeof(float) : 0; }
  size_t sample_bytes() const;
  // `crop` and `staging` may be null. Throws base::InputError for a bad sample.
  void read_sample(int64_t sample, const BoxChooser& crop, std::span<std::byte> stored,
                   StagingRow* staging = nullptr) const;

  // A sample is blended with the one after it in the epoch, wherever the micro-batches are cut.
  size_t most_entries() const { return options.capacity + (augmentation.blends() ? 1 : 0); }

  // Leaves each entry's `image` to the store.
  void list_samples(const MicroBatch& batch, SampleList& list) const;
};

// The whole set in one buffer. Null if it is not a plain array or does not fit.
std::unique_ptr<ImageStore> try_resident_store(const StoreInputs& inputs);

// One image at a time, read by the caller: waking other threads would take longer. Null but for such predictions.
std::unique_ptr<ImageStore> try_direct_store(const StoreInputs& inputs);

// A few micro-batches at a time, read by the worker pool into pinned memory and uploaded on a queue of their own.
std::unique_ptr<ImageStore> make_streaming_store(const StoreInputs& inputs);

}  // namespace convoy::data
