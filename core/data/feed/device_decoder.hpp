#pragma once

#include "core/data/feed/image_store.hpp"
#include "core/data/images/staging.hpp"

namespace convoy::data {

// Finishes staged images on the device, to the bits that the host would give them. It has a slot for each buffer that
// it fills. All slots share its scratch, so their commands must go on one queue.
class DeviceDecoder {
 public:
  // Null where the host does as well: on a CPU, for a set that stages nothing, or with no memory to spare.
  static std::unique_ptr<DeviceDecoder> try_make(const StoreInputs& inputs, std::span<const runtime::Buffer> stored);

  DeviceDecoder(const StoreInputs& inputs, std::span<const runtime::Buffer> stored, size_t block_bytes,
                size_t scratch_bytes);

  Staging& staging(size_t slot) { return slots_[slot]->staging; }

  // Writes the image of each staged row to that row of the slot's buffer.
  void enqueue(size_t slot, const runtime::Queue& queue) const;

  // Once those commands are done: whether the row's file held something that only libjpeg can judge.
  bool gave_up_on(size_t slot, size_t row) const;

  uint64_t device_bytes() const { return work_.size() + faults_.size(); }

 private:
  struct Slot {
    runtime::PinnedMemory block, faults;
    Staging staging;
    runtime::Kernel resize;
  };

  FilterCache filters_;
  runtime::Buffer work_, faults_;
  runtime::Kernel find_blocks_, decode_blocks_, convert_colours_;
  std::vector<std::unique_ptr<Slot>> slots_;
};

}  // namespace convoy::data
