#include <deque>
#include <stdexcept>

#include "core/data/feed/image_store.hpp"

namespace convoy::data {
namespace {

class DirectStore final : public ImageStore {
 public:
  explicit DirectStore(const StoreInputs& inputs)
      : inputs_(inputs),
        host_(inputs.device.allocate_pinned(inputs.sample_bytes())),
        buffer_(inputs.device.allocate(inputs.sample_bytes())) {}

  std::vector<runtime::Buffer> buffers() const override { return {buffer_}; }
  size_t lookahead() const override { return 1; }
  void request(const MicroBatch& batch) override { requests_.push_back(batch); }
  void cancel_requests() override { requests_.clear(); }

  Ready acquire(const runtime::Queue& queue) override {
    if (requests_.empty()) throw std::logic_error("a micro-batch must be requested before it is delivered");
    const MicroBatch batch = requests_.front();
    requests_.pop_front();
    inputs_.list_samples(batch, samples_);
    if (batch.count == 0) return {batch, samples_};
    uploaded_.wait();
    inputs_.read_sample(samples_.entries.front().sample, nullptr, host_.bytes());
    queue.write(buffer_, 0, host_.bytes(), &uploaded_);
    return {batch, samples_};
  }

  void release(const runtime::Queue&) override {}

 private:
  const StoreInputs& inputs_;
  const runtime::PinnedMemory host_;
  const runtime::Buffer buffer_;
  runtime::Event uploaded_;
  std::deque<MicroBatch> requests_;
  SampleList samples_;
};

}  // namespace

std::unique_ptr<ImageStore> try_direct_store(const StoreInputs& inputs) {
  const FeedOptions& options = inputs.options;
  const bool serves = options.predicts && options.capacity == 1 && options.on_bad_sample == config::OnBadSample::error;
  return serves ? std::make_unique<DirectStore>(inputs) : nullptr;
}

}  // namespace convoy::data
