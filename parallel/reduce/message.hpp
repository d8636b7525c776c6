#pragma once

#include <functional>
#include <vector>

#include "core/runtime/device.hpp"
#include "parallel/reduce/sum_order.hpp"

namespace convoy::parallel {

// Consecutive elements of an array.
struct Slice {
  size_t first = 0, count = 0;

  static constexpr size_t alignment = 64;
  // One of `parts` nearly equal parts, which start at multiples of `alignment` within this one. The last may be empty.
  Slice part(size_t index, size_t parts) const;
};

// An array that is made of buffers back to back.
using DeviceArray = std::vector<runtime::Buffer>;

// One replica's side of an allreduce.
struct Contribution {
  std::vector<DeviceArray> parts;  // as many as the order gives the replica
  DeviceArray result;              // may be one of the parts
  runtime::Event ready;            // given: the parts are complete, and the result may be overwritten
  runtime::Event done;             // returned: the result is complete
};

// What one allreduce adds up.
struct Message {
  base::DType type = base::DType::f32;  // or bf16
  const SumOrder* order = nullptr;
  std::vector<Contribution> replicas;  // this rank's

  size_t bytes() const;  // of each array
  // The message in nearly equal slices of at most `most_bytes`.
  std::vector<Slice> rounds(size_t most_bytes) const;
};

// Calls `visit` with each buffer's share of the slice, and the byte of the slice at which that starts.
void for_each_piece(const DeviceArray& array, base::DType type, Slice slice,
                    const std::function<void(const runtime::Buffer& piece, size_t at)>& visit);

// Copies a slice of an array to the start of one buffer, and back.
void pack(const runtime::Queue& queue, const DeviceArray& from, base::DType type, Slice slice,
          const runtime::Buffer& to);
void unpack(const runtime::Queue& queue, const runtime::Buffer& from, base::DType type, Slice slice,
            const DeviceArray& to);

}  // namespace convoy::parallel
