#pragma once

#include <algorithm>

#include "core/base/numbers.hpp"
#include "core/runtime/device.hpp"

namespace convoy::data {

// Pinned room for packets that the device has not yet read. One event guards each half, so events are rare and the
// host waits only when it is half a ring ahead.
class PacketRing {
 public:
  PacketRing(const runtime::Device& device, size_t packet_bytes)
      : packet_bytes_(packet_bytes),
        stride_(base::round_up(static_cast<int64_t>(packet_bytes), 256)),
        half_(std::clamp<size_t>((4 << 20) / stride_, 2, 32)),
        memory_(device.allocate_pinned(2 * half_ * stride_)) {
    std::fill(memory_.bytes().begin(), memory_.bytes().end(), std::byte{});
  }

  std::byte* next_packet() const {
    if (place_ % half_ == 0) last_uploads_[place_ / half_].wait();
    return &memory_.bytes()[place_ * stride_];
  }

  void upload(const runtime::Queue& queue, const runtime::Buffer& to) {
    runtime::Event* const done = (place_ + 1) % half_ == 0 ? &last_uploads_[place_ / half_] : nullptr;
    queue.write(to, 0, memory_.bytes().subspan(place_ * stride_, packet_bytes_), done);
    place_ = (place_ + 1) % (2 * half_);
  }

 private:
  size_t packet_bytes_, stride_, half_, place_ = 0;
  runtime::PinnedMemory memory_;
  runtime::Event last_uploads_[2];
};

}  // namespace convoy::data
