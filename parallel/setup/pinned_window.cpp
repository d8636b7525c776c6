#include "parallel/setup/pinned_window.hpp"

#include "parallel/comm/shared_memory.hpp"

namespace convoy::parallel {

PinnedWindow::PinnedWindow(Communicator& host, size_t bytes, const std::vector<runtime::Device>& devices) {
  const SharedMemory memory(host, bytes);
  on_every_rank(host, [&] {
    for (const runtime::Device& device : devices) {
      const std::shared_ptr<std::byte> mapping = memory.map();
      views_.push_back({mapping, device.pin({mapping.get(), bytes})});
    }
  });
}

}  // namespace convoy::parallel
