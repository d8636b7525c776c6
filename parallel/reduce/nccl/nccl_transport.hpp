#pragma once

#include "parallel/reduce/transport.hpp"

namespace convoy::parallel {

// For NVIDIA GPUs where libnccl.so.2 is installed. NCCL adds up a staging buffer that OpenCL and CUDA's driver both
// see, in an order of its own, so each replica may bring at most one part. Its kernels would take turns with
// backward's, so it runs once, afterwards.
std::unique_ptr<Transport> open_nccl_transport(const Participants& participants, int lane);

}  // namespace convoy::parallel
