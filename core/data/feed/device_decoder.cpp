#include "core/data/feed/device_decoder.hpp"

#include <algorithm>

#include "core/base/numbers.hpp"

namespace convoy::data {
namespace {

// Groups stride over their image, whose size they learn from its job.
runtime::Grid grid_for_images(size_t rows, size_t groups_each, size_t across, size_t down = 1) {
  return {.groups = {1, groups_each, rows}, .group_size = {across, down, 1}};
}

}  // namespace

std::unique_ptr<DeviceDecoder> DeviceDecoder::try_make(const StoreInputs& inputs,
                                                       std::span<const runtime::Buffer> stored) {
  const runtime::Abilities& device = inputs.device.abilities();
  const DatasetInfo& info = inputs.dataset->info();
  const bool stages = info.stages_whole_images || inputs.augmentation.crop_at_decoding(1, 0);
  if (!stages || device.kind == runtime::DeviceKind::cpu || device.max_work_group < 64) return nullptr;
  // Room for originals of about four times the pixels of `shape`. A few rows may all be large, so they get more each.
  constexpr uint64_t bytes_for_a_value = 12, least_bytes = 12 << 20, most_bytes = 1 << 30;
  const uint64_t wanted = std::max(least_bytes, inputs.most_entries() * info.shape.count() * bytes_for_a_value);
  const uint64_t bytes = std::min({wanted, most_bytes, inputs.options.spare_device_bytes, device.max_allocation});
  const uint64_t block_bytes = bytes / 3 / 256 * 256;
  if (block_bytes < inputs.most_entries() * (sizeof(StagedJob) + sizeof(ScanHeader))) return nullptr;
  return std::make_unique<DeviceDecoder>(inputs, stored, block_bytes, bytes - block_bytes);
}

DeviceDecoder::DeviceDecoder(const StoreInputs& inputs, std::span<const runtime::Buffer> stored, size_t block_bytes,
                             size_t scratch_bytes)
    : work_(inputs.device.allocate(block_bytes + scratch_bytes)),
      faults_(inputs.device.allocate(2 * inputs.most_entries() * sizeof(uint32_t))) {
  const runtime::Device& device = inputs.device;
  const base::ImageShape shape = inputs.dataset->info().shape;
  const size_t rows = inputs.most_entries(), items = device.abilities().power_of_two_group(256);
  constexpr size_t block_lanes = 64, across = 32, groups_each = 16;
  runtime::ProgramSource jpeg{"data/jpeg/decode.cl"}, resize{"data/resize.cl"};
  jpeg.define("LANES", static_cast<int64_t>(items)).define("BLOCK_LANES", block_lanes);
  resize.define("CHANNELS", shape.channels);
  find_blocks_ = device.bind(jpeg, "find_blocks", {work_, faults_}, grid_for_images(rows, 1, items));
  decode_blocks_ =
      device.bind(jpeg, "decode_blocks", {work_, faults_}, grid_for_images(rows, groups_each, block_lanes));
  convert_colours_ =
      device.bind(jpeg, "convert_colours", {work_}, grid_for_images(rows, groups_each, across, items / across));
  const auto row_values = static_cast<uint64_t>(inputs.sample_bytes() / sizeof(uint16_t));
  const size_t bands = base::ceil_div(shape.height, static_cast<int64_t>(items / across));
  for (const runtime::Buffer& buffer : stored) {
    const runtime::PinnedMemory block = device.allocate_pinned(block_bytes);
    slots_.emplace_back(new Slot{block, device.allocate_pinned(faults_.size()),
                                 Staging(block.bytes(), scratch_bytes, rows, shape, filters_),
                                 device.bind(resize, "resize", {work_, buffer, row_values, shape.height, shape.width},
                                             grid_for_images(rows, bands, across, items / across))});
  }
}

void DeviceDecoder::enqueue(size_t number, const runtime::Queue& queue) const {
  const Slot& slot = *slots_[number];
  const bool has_jpeg = slot.staging.holds_any(StagedJob::Kind::jpeg);
  const bool has_planes = has_jpeg || slot.staging.holds_any(StagedJob::Kind::planes);
  std::ranges::fill(slot.faults.bytes(), std::byte{});
  if (!has_planes && !slot.staging.holds_any(StagedJob::Kind::pixels)) return;
  queue.write(work_, 0, slot.staging.used());
  if (has_jpeg) {
    queue.launch(find_blocks_);
    queue.launch(decode_blocks_);
  }
  if (has_planes) queue.launch(convert_colours_);
  queue.launch(slot.resize);
  if (has_jpeg) queue.read(faults_, 0, slot.faults.bytes());
}

bool DeviceDecoder::gave_up_on(size_t slot, size_t row) const {
  const auto* const faults = reinterpret_cast<const uint32_t*>(slots_[slot]->faults.bytes().data());
  return faults[row] != 0 || faults[faults_.size() / sizeof(uint32_t) / 2 + row] != 0;
}

}  // namespace convoy::data
