#pragma once

#include "parallel/reduce/transport.hpp"

namespace convoy::parallel {

// For NVIDIA GPUs. Each holds a staging buffer that OpenCL and CUDA's driver both see:
//
//   | outbox: its own parts, and later the sum | inbox: its slice of all the host's parts |
//
// CUDA's copy engines move slices from outboxes to inboxes, an OpenCL kernel adds them, and the sums go back the same
// way. Between those, the slices cross hosts as under the host transport, whose bits it gives.
std::unique_ptr<Transport> open_peer_transport(const Participants& participants, int lane);

}  // namespace convoy::parallel
