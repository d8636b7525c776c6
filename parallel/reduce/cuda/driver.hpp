#pragma once

// The little of CUDA's driver that the peer and nccl transports need. Failures throw base::RunError.

#include <cstdint>
#include <memory>

#include "parallel/comm/descriptors.hpp"
#include "parallel/setup/topology.hpp"

namespace convoy::parallel::cuda {

using Address = uint64_t;

// Memory comes in multiples of this.
constexpr size_t page_bytes = 2 << 20;

// An OpenCL device as CUDA sees it, with one stream.
class Gpu {
 public:
  explicit Gpu(const AssignedDevice& device);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  // Makes this GPU the calling thread's, for as long as it lives.
  class Current {
   public:
    explicit Current(const Gpu& gpu);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();
  };

  int number() const { return number_; }
  void* stream() const { return stream_; }

  // On the stream.
  void copy(Address from, Address to, size_t bytes) const;
  bool is_idle() const;
  void finish() const;

 private:
  int number_;
  void *context_ = nullptr, *stream_ = nullptr;
};

// Memory of any GPU of the host, at addresses that one GPU can use.
class Mapping {
 public:
  Mapping(const Gpu& user, const Descriptor& memory, size_t bytes);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  Address address() const { return address_; }

 private:
  const Gpu& user_;
  size_t bytes_;
  Address address_ = 0;
};

// Device memory that CUDA allocates and OpenCL imports.
struct SharedBuffer {
  Descriptor descriptor;  // for a Mapping, in this process or another
  runtime::Buffer buffer;
};

SharedBuffer allocate_shared(const Gpu& gpu, const runtime::Device& device, size_t bytes);

}  // namespace convoy::parallel::cuda
