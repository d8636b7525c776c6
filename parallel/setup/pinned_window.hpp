#pragma once

#include <vector>

#include "core/runtime/device.hpp"
#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {

// Host memory that several devices copy to and from by DMA, and that a host's ranks may share. A driver pins memory
// for one context only, so each device has a view of its own: other addresses for the same pages.
class PinnedWindow {
 public:
  // Collective. If it fails on any rank, all throw.
  PinnedWindow(Communicator& host, size_t bytes, const std::vector<runtime::Device>& devices);

  std::span<std::byte> view(size_t device = 0) const { return views_[device].pinned.bytes(); }

 private:
  struct View {
    std::shared_ptr<std::byte> mapping;
    runtime::PinnedMemory pinned;
  };

  std::vector<View> views_;
};

}  // namespace convoy::parallel
