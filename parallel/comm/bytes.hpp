#pragma once

// Plain values as the bytes that ranks and devices exchange.

#include <algorithm>
#include <cstring>
#include <span>
#include <type_traits>

#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {

template <typename T>
std::string_view as_text(std::span<const T> values) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

inline std::span<float> as_floats(std::span<std::byte> bytes) {
  return {reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float)};
}

// Every rank's values, back to back in rank order.
template <typename T>
std::vector<T> gather_values(Communicator& communicator, const std::vector<T>& mine) {
  std::vector<T> all;
  for (const std::string& bytes : communicator.gather_all(as_text<T>(mine))) {
    if (bytes.empty()) continue;
    const size_t before = all.size();
    all.resize(before + bytes.size() / sizeof(T));
    std::memcpy(all.data() + before, bytes.data(), bytes.size());
  }
  return all;
}

template <typename T>
T largest_of_ranks(Communicator& communicator, T mine) {
  return std::ranges::max(gather_values<T>(communicator, {mine}));
}

inline bool on_any_rank(Communicator& communicator, bool mine) {
  const std::vector<char> all = gather_values<char>(communicator, {mine});
  return all != std::vector<char>(all.size(), 0);
}

}  // namespace convoy::parallel
