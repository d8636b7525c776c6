#pragma once

// Copies between a device's element types and the host's. All of them wait for the queue.

#include <span>
#include <vector>

#include "core/base/numbers.hpp"
#include "core/runtime/device.hpp"

namespace convoy::plan {

// T is float or double.
template <typename T>
void write_as(const runtime::Queue& queue, const runtime::Buffer& to, base::DType type, std::span<const T> values);

template <typename T>
std::vector<T> read_as(const runtime::Queue& queue, const runtime::Buffer& from, base::DType type, int64_t count);

}  // namespace convoy::plan
