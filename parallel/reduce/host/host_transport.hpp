#pragma once

#include "parallel/reduce/transport.hpp"

namespace convoy::parallel {

// For any devices. They write by DMA into a window that the host's ranks share, each rank adds up one slice, and the
// devices read the sum from the window.
//
//   | replica 0's parts | replica 1's parts | ... | the sum |
std::unique_ptr<Transport> open_host_transport(const Participants& participants, int lane);

}  // namespace convoy::parallel
