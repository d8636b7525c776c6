#include "core/data/feed/feed.hpp"

#include <fmt/core.h>

#include "core/data/feed/launches.hpp"
#include "core/data/feed/packet_ring.hpp"

namespace convoy::data {
namespace {

// A target that lies over its image goes to the device with it, and is augmented there.
enum class LabelRoute { none, in_packet, with_image };

LabelRoute route_of(const DatasetInfo& info, const FeedOptions& options, const FeedTargets& targets) {
  if (!targets.labels || !options.with_labels) return LabelRoute::none;
  return info.target.lies_over(info.shape) ? LabelRoute::with_image : LabelRoute::in_packet;
}

void require_room(const runtime::Buffer& buffer, size_t bytes, std::string_view contents) {
  if (buffer.size() >= bytes) return;
  throw base::InputError(fmt::format("the data's {} do not fit the model: they take {} bytes where it expects {}",
                                     contents, bytes, buffer.size()));
}

}  // namespace

struct Feed::State {
  State(const runtime::Device& device, const std::shared_ptr<const Dataset>& dataset, const FeedOptions& options,
        const FeedTargets& targets)
      : inputs{device,
               dataset,
               options,
               Augmentation(options.augment, dataset->info(), options.seed),
               Sampler(*dataset, options.sampling, options.shuffle, options.seed),
               route_of(dataset->info(), options, targets) == LabelRoute::with_image},
        writer(*dataset, inputs.augmentation, options.capacity,
               route_of(dataset->info(), options, targets) == LabelRoute::in_packet, targets.floats_for_label),
        ring(device, writer.bytes()),
        packet(device.allocate(writer.bytes())) {
    const base::ImageShape shape = dataset->info().shape;
    require_room(targets.images, options.capacity * shape.count() * base::size_of(options.storage_type), "images");
    const size_t label_bytes = sizeof(uint32_t) * writer.label_words() + inputs.target_bytes();
    if (label_bytes > 0) require_room(targets.labels, options.capacity * label_bytes, "labels");
    const std::vector<float> table = normalization_table(options.normalize, shape.channels);
    const runtime::Buffer normalize = device.allocate(std::span(table).size_bytes());
    device.make_queue().write_and_wait(normalize, 0, std::as_bytes(std::span(table)));
    require_unit_pixels(options.augment, *dataset);
    const size_t table_bytes = tone_table_bytes(inputs);
    const runtime::Buffer tables = table_bytes > 0 ? device.allocate(table_bytes) : runtime::Buffer{};

    store = try_resident_store(inputs);
    if (!store) store = try_direct_store(inputs);
    if (!store) store = make_streaming_store(inputs);
    device_bytes = packet.size() + normalize.size() + table_bytes + store->scratch_bytes();
    for (const runtime::Buffer& stored : store->buffers()) {
      launches.push_back(bind_delivery(inputs, {packet, stored, normalize, tables, targets, writer.label_words()}));
      device_bytes += stored.size();
    }
    delivered.reserve(options.capacity);
  }

  // The device may still be reading the ring.
  ~State() {
    try {
      if (last_queue.state) last_queue.finish();
    } catch (const base::RunError&) {
      // A device that has failed reads nothing more, and whoever uses it next is told.
    }
  }

  StoreInputs inputs;
  PacketWriter writer;
  PacketRing ring;
  runtime::Buffer packet;
  std::unique_ptr<ImageStore> store;
  std::vector<std::vector<runtime::Kernel>> launches;  // for each of the store's buffers
  std::vector<int64_t> delivered;
  runtime::Queue last_queue;
  uint64_t device_bytes = 0;
};

Feed::Feed(const runtime::Device& device, std::shared_ptr<const Dataset> dataset, const FeedOptions& options,
           const FeedTargets& targets)
    : state_(std::make_unique<State>(device, dataset, options, targets)) {}
Feed::Feed(Feed&&) noexcept = default;
Feed::~Feed() = default;

void Feed::request(const MicroBatch& batch) {
  const int64_t samples = state_->inputs.dataset->info().samples;
  if (batch.count < 0 || batch.count > state_->inputs.options.capacity ||
      (batch.count > 0 && (batch.first < 0 || batch.first + batch.count > samples))) {
    throw std::logic_error(fmt::format("{} samples from position {} were requested of {}, at most {} at a time",
                                       batch.count, batch.first, samples, state_->inputs.options.capacity));
  }
  state_->store->request(batch);
}

size_t Feed::lookahead() const { return state_->store->lookahead(); }

void Feed::cancel_requests() { state_->store->cancel_requests(); }

std::span<const int64_t> Feed::deliver(const runtime::Queue& queue, ir::StepState state) {
  State& feed = *state_;
  if (feed.last_queue.state != queue.state) {
    // The packet's buffer and the ring count on one queue's order.
    if (feed.last_queue.state) feed.last_queue.finish();
    feed.last_queue = queue;
  }
  const ImageStore::Ready ready = feed.store->acquire(queue);
  state.live = ready.samples.live;
  state.first_sample = ready.batch.first;
  feed.writer.write(state, ready.samples, feed.ring.next_packet());
  feed.ring.upload(queue, feed.packet);
  for (const runtime::Kernel& kernel : feed.launches[ready.buffer]) queue.launch(kernel);
  feed.delivered.clear();
  for (int row = 0; row < state.live; ++row) feed.delivered.push_back(ready.samples.entries[row].sample);
  feed.store->release(queue);
  return feed.delivered;
}

double Feed::starved_seconds() const { return state_->store->starved_seconds(); }

size_t Feed::launch_count() const { return state_->launches[0].size(); }

uint64_t Feed::device_bytes() const { return state_->device_bytes; }

}  // namespace convoy::data
