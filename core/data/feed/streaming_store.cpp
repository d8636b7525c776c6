#include <array>
#include <atomic>
#include <stdexcept>
#include <unordered_set>

#include "core/data/feed/image_store.hpp"
#include "core/data/worker_pool.hpp"

namespace convoy::data {
namespace {

// Request number n goes through slot n % slot_count. The loading thread owns a slot until `loaded_` passes that
// number, and the delivering thread until `released_` does.
class StreamingStore final : public ImageStore {
 public:
  explicit StreamingStore(const StoreInputs& inputs)
      : inputs_(inputs), sample_bytes_(inputs.sample_bytes()), uploads_(inputs.device.make_queue()) {
    for (Slot& slot : slots_) {
      slot.host = inputs.device.allocate_pinned(inputs.most_entries() * sample_bytes_);
      slot.device = inputs.device.allocate(inputs.most_entries() * sample_bytes_);
    }
    loader_ = std::thread([this] { load_requests(); });
  }

  ~StreamingStore() override {
    cancel_requests();
    change([&] { stopping_ = true; });
    loader_.join();
  }

  std::vector<runtime::Buffer> buffers() const override {
    std::vector<runtime::Buffer> all;
    for (const Slot& slot : slots_) all.push_back(slot.device);
    return all;
  }

  size_t lookahead() const override { return slot_count; }

  void request(const MicroBatch& batch) override {
    change([&] { requests_.push_back(batch); });
  }

  void cancel_requests() override {
    std::unique_lock lock(mutex_);
    requests_.clear();
    cancelled_ = true;
    changed_.wait(lock, [&] { return loaded_ == started_; });
    cancelled_ = false;
    released_ = loaded_;
  }

  Ready acquire(const runtime::Queue& queue) override {
    std::unique_lock lock(mutex_);
    if (requests_.empty() && started_ == released_) {
      throw std::logic_error("a micro-batch must be requested before it is delivered");
    }
    changed_.wait(lock, [&] { return loaded_ > released_; });
    const size_t number = released_ % slot_count;
    lock.unlock();
    const Slot& slot = slots_[number];
    if (const std::exception_ptr error = slot.error) {
      release(queue);
      std::rethrow_exception(error);
    }
    for (const std::string& problem : slot.problems) {
      if (!problem.empty() && reported_.insert(problem).second) inputs_.options.log.warning("skipped " + problem);
    }
    return {slot.batch, slot.samples, number};
  }

  void release(const runtime::Queue& queue) override {
    const runtime::Event consumed = queue.mark();
    change([&] { slots_[released_++ % slot_count].consumed = consumed; });
  }

 private:
  static constexpr size_t slot_count = 3;

  struct Slot {
    runtime::PinnedMemory host;
    runtime::Buffer device;
    runtime::Event consumed;
    MicroBatch batch;
    SampleList samples;
    std::vector<std::string> problems;  // by row; empty for a good sample
    std::exception_ptr error;
  };

  void change(const auto& action) {
    {
      const std::lock_guard lock(mutex_);
      action();
    }
    changed_.notify_all();
  }

  void load_requests() {
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return stopping_ || (!requests_.empty() && started_ < released_ + slot_count); });
      if (stopping_) return;
      Slot& slot = slots_[started_++ % slot_count];
      slot.batch = requests_.front();
      requests_.erase(requests_.begin());
      lock.unlock();
      slot.error = nullptr;
      try {
        load(slot);
      } catch (...) {
        slot.error = std::current_exception();
      }
      change([&] { ++loaded_; });
    }
  }

  void load(Slot& slot) {
    inputs_.list_samples(slot.batch, slot.samples);
    const size_t rows = slot.samples.entries.size();
    slot.problems.assign(rows, {});
    if (rows == 0) return;
    pool_->for_each(static_cast<int64_t>(rows), [&](int64_t row) { read_row(slot, row); });
    drop_bad_rows(slot);
    slot.consumed.wait();
    uploads_.write_and_wait(slot.device, 0, slot.host.bytes().first(rows * sample_bytes_));
  }

  void read_row(Slot& slot, size_t row) const {
    if (cancelled_) return;
    SampleList::Entry& entry = slot.samples.entries[row];
    entry.image = static_cast<uint32_t>(row);
    const auto pixels = slot.host.bytes().subspan(row * sample_bytes_, sample_bytes_);
    try {
      inputs_.read_sample(entry.sample, inputs_.augmentation.crop_at_decoding(slot.batch.epoch, entry.ticket), pixels);
    } catch (const base::InputError& error) {
      if (inputs_.options.on_bad_sample == config::OnBadSample::error) throw;
      slot.problems[row] = error.what();
      if (slot.problems[row].empty()) slot.problems[row] = inputs_.dataset->sample_name(entry.sample);
    }
  }

  static void drop_bad_rows(Slot& slot) {
    auto& entries = slot.samples.entries;
    for (size_t row = 0; row < entries.size(); ++row) {
      if (slot.problems[row].empty()) continue;
      if (row > 0) entries[row - 1].precedes_partner = false;
      if (row < static_cast<size_t>(slot.batch.count)) --slot.samples.live;
    }
    std::erase_if(entries, [&](const SampleList::Entry& entry) { return !slot.problems[entry.image].empty(); });
  }

  const StoreInputs& inputs_;
  const size_t sample_bytes_;
  const runtime::Queue uploads_;
  const std::shared_ptr<WorkerPool> pool_ = WorkerPool::shared();
  std::array<Slot, slot_count> slots_;
  std::unordered_set<std::string> reported_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<MicroBatch> requests_;
  uint64_t started_ = 0, loaded_ = 0, released_ = 0;
  std::atomic<bool> cancelled_ = false;
  bool stopping_ = false;
  std::thread loader_;
};

}  // namespace

std::unique_ptr<ImageStore> make_streaming_store(const StoreInputs& inputs) {
  return std::make_unique<StreamingStore>(inputs);
}

}  // namespace convoy::data
