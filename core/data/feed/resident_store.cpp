#include <algorithm>
#include <limits>
#include <stdexcept>

#include "core/data/feed/image_store.hpp"
#include "core/data/worker_pool.hpp"

namespace convoy::data {
namespace {

class ResidentStore final : public ImageStore {
 public:
  ResidentStore(const StoreInputs& inputs, int64_t images)
      : inputs_(inputs), images_(images), buffer_(inputs.device.allocate(images * inputs.sample_bytes())) {
    samples_.entries.reserve(inputs.most_entries());
    upload();
  }

  std::vector<runtime::Buffer> buffers() const override { return {buffer_}; }
  size_t lookahead() const override { return 1; }
  void request(const MicroBatch& batch) override { requests_.push_back(batch); }
  void cancel_requests() override { requests_.clear(); }

  Ready acquire(const runtime::Queue&) override {
    if (requests_.empty()) throw std::logic_error("a micro-batch must be requested before it is delivered");
    const MicroBatch batch = requests_.front();
    requests_.erase(requests_.begin());
    inputs_.list_samples(batch, samples_);
    for (SampleList::Entry& entry : samples_.entries) {
      entry.image = static_cast<uint32_t>(entry.sample < images_ ? entry.sample : entry.sample % images_);
    }
    return {batch, samples_};
  }

  void release(const runtime::Queue&) override {}

 private:
  void upload() const {
    const auto sample_bytes = static_cast<int64_t>(inputs_.sample_bytes());
    const int64_t chunk_images = std::min(images_, base::ceil_div(8 << 20, sample_bytes));
    std::vector<std::byte> chunk(chunk_images * sample_bytes);
    const runtime::Queue queue = inputs_.device.make_queue();
    const auto pool = WorkerPool::shared();
    for (int64_t first = 0; first < images_; first += chunk_images) {
      const int64_t count = std::min(chunk_images, images_ - first);
      pool->for_each(count, [&](int64_t place) {
        inputs_.read_sample(first + place, nullptr, std::span(chunk).subspan(place * sample_bytes, sample_bytes));
      });
      queue.write_and_wait(buffer_, first * sample_bytes, std::span(chunk).first(count * sample_bytes));
    }
  }

  const StoreInputs& inputs_;
  int64_t images_;
  runtime::Buffer buffer_;
  std::vector<MicroBatch> requests_;  // few, and unlike a deque it stops allocating
  SampleList samples_;
};

}  // namespace

std::unique_ptr<ImageStore> try_resident_store(const StoreInputs& inputs) {
  const DatasetInfo& info = inputs.dataset->info();
  const runtime::Abilities& device = inputs.device.abilities();
  const bool pooled = info.distinct_images > 0;  // small by design, and benchmarks count on finding it on the device
  const int64_t images = pooled ? info.distinct_images : info.samples;
  uint64_t room = device.max_allocation;
  if (!pooled) room = std::min(room, inputs.options.spare_device_bytes);
  // On a CPU each replica's copy only takes memory from the host, and streaming costs little.
  if (device.shares_host_memory) room = std::min<uint64_t>(room, 256 << 20);
  const uint64_t most_images = std::min<uint64_t>(room / inputs.sample_bytes(), std::numeric_limits<uint32_t>::max());
  if (!info.plain_array || images == 0 || static_cast<uint64_t>(images) > most_images) return nullptr;
  return std::make_unique<ResidentStore>(inputs, images);
}

}  // namespace convoy::data
