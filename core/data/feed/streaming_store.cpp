#include <array>
#include <atomic>
#include <ctime>
#include <stdexcept>
#include <unordered_set>

#include "core/data/feed/device_decoder.hpp"
#include "core/data/feed/idle_watch.hpp"
#include "core/data/feed/image_store.hpp"
#include "core/data/worker_pool.hpp"

namespace convoy::data {
namespace {

double thread_seconds() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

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
    decoder_ = DeviceDecoder::try_make(inputs, StreamingStore::buffers());
    loader_ = std::thread([this] { load_requests(); });
  }

  ~StreamingStore() override {
    cancel_requests();
    change([&] { stopping_ = true; });
    loader_.join();
    try {
      uploads_.finish();
    } catch (const base::RunError&) {
      // A device that has failed reads nothing more, and whoever uses it next is told.
    }
  }

  std::vector<runtime::Buffer> buffers() const override {
    std::vector<runtime::Buffer> all;
    for (const Slot& slot : slots_) all.push_back(slot.device);
    return all;
  }

  uint64_t scratch_bytes() const override { return decoder_ ? decoder_->device_bytes() : 0; }
  double starved_seconds() const override { return starved_seconds_; }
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
    const size_t number = released_ % slot_count;
    lock.unlock();
    Slot& slot = slots_[number];
    try {
      wait_until_filled(slot, queue);
      if (decoder_) redo_faulty_rows(number);
    } catch (...) {
      release(queue);
      throw;
    }
    drop_bad_rows(slot);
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
    runtime::Event filled, consumed;
    MicroBatch batch;
    SampleList samples;
    std::vector<std::string> problems;  // by row; empty for a good sample
    std::exception_ptr error;
    std::atomic<double> core_seconds = 0;  // that reading it took from a CPU device
  };

  void change(const auto& action) {
    {
      const std::lock_guard lock(mutex_);
      action();
    }
    changed_.notify_all();
  }

  void wait_until_filled(const Slot& slot, const runtime::Queue& queue) {
    IdleWatch idle(queue);
    const auto is_loaded_within = [&](IdleWatch::Clock::duration time) {
      std::unique_lock lock(mutex_);
      return changed_.wait_for(lock, time, [&] { return loaded_ > released_; });
    };
    for (IdleWatch::Clock::duration pause{}; !is_loaded_within(pause);) pause = idle.look();
    if (slot.error) std::rethrow_exception(slot.error);
    while (!slot.filled.done()) std::this_thread::sleep_for(idle.look());
    // A CPU device need not stand idle to lose time: the loader takes its cores.
    starved_seconds_ += std::max(idle.seconds(), slot.core_seconds / inputs_.device.abilities().compute_units);
  }

  void load_requests() {
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return stopping_ || (!requests_.empty() && started_ < released_ + slot_count); });
      if (stopping_) return;
      const size_t number = started_++ % slot_count;
      Slot& slot = slots_[number];
      slot.batch = requests_.front();
      requests_.erase(requests_.begin());
      lock.unlock();
      slot.error = nullptr;
      try {
        load(number);
      } catch (...) {
        slot.error = std::current_exception();
      }
      change([&] { ++loaded_; });
    }
  }

  // It leaves the commands under way, so that the next request is read meanwhile.
  void load(size_t number) {
    Slot& slot = slots_[number];
    slot.filled.wait();  // only a cancelled request's can be under way
    inputs_.list_samples(slot.batch, slot.samples);
    const size_t rows = slot.samples.entries.size();
    slot.problems.assign(rows, {});
    slot.core_seconds = 0;
    if (rows == 0) return;
    const bool shares_cores = inputs_.device.abilities().kind == runtime::DeviceKind::cpu;
    Staging* const staging = decoder_ ? &decoder_->staging(number) : nullptr;
    if (staging != nullptr) staging->clear();
    pool_->for_each(static_cast<int64_t>(rows), [&](int64_t row) {
      const SampleList::Entry& entry = slot.samples.entries[row];
      if (entry.read_ahead > 0) inputs_.dataset->read_ahead(entry.sample, entry.read_ahead);
      std::optional<StagingRow> own;
      if (staging != nullptr) own.emplace(*staging, row);
      const double start = shares_cores ? thread_seconds() : 0;
      read_row(slot, row, own ? &*own : nullptr);
      if (shares_cores) slot.core_seconds += thread_seconds() - start;
    });
    uploads_.run_after(slot.consumed);
    // A staged row's mask still comes from the host.
    upload_rows(slot, [&](size_t row) { return staging == nullptr || !staging->holds(row) || inputs_.stores_targets; });
    if (decoder_) decoder_->enqueue(number, uploads_);
    slot.filled = uploads_.mark();
  }

  void upload_rows(const Slot& slot, const auto& is_wanted) const {
    const size_t rows = slot.samples.entries.size();
    for (size_t first = 0, end = 0; first < rows; first = ++end) {
      while (end < rows && is_wanted(end)) ++end;
      const auto bytes = slot.host.bytes().subspan(first * sample_bytes_, (end - first) * sample_bytes_);
      uploads_.write(slot.device, first * sample_bytes_, bytes);
    }
  }

  // libjpeg then names the damage, or decodes the file as it would on any other device.
  void redo_faulty_rows(size_t number) {
    Slot& slot = slots_[number];
    const auto is_faulty = [&](size_t row) { return decoder_->gave_up_on(number, row); };
    std::vector<size_t> rows;
    for (size_t row = 0; row < slot.samples.entries.size(); ++row) {
      if (is_faulty(row)) rows.push_back(row);
    }
    if (rows.empty()) return;
    pool_->for_each(std::ssize(rows), [&](int64_t at) { read_row(slot, rows[at], nullptr); });
    upload_rows(slot, is_faulty);
    uploads_.mark().wait();
  }

  void read_row(Slot& slot, size_t row, StagingRow* staging) const {
    if (cancelled_) return;
    SampleList::Entry& entry = slot.samples.entries[row];
    entry.image = static_cast<uint32_t>(row);
    const auto pixels = slot.host.bytes().subspan(row * sample_bytes_, sample_bytes_);
    try {
      inputs_.read_sample(entry.sample, inputs_.augmentation.crop_at_decoding(slot.batch.epoch, entry.ticket), pixels,
                          staging);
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
  std::unique_ptr<DeviceDecoder> decoder_;  // may be null
  std::unordered_set<std::string> reported_;
  double starved_seconds_ = 0;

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
