#pragma once

// A fuzz target includes this once and defines `parse`. Anything but success or an InputError is a finding.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/data/dataset.hpp"
#include "core/data/file_bytes.hpp"

namespace convoy::fuzz {

void parse(const data::FileBytes& input);

inline void unless_refused(const auto& action) {
  try {
    action();
  } catch (const base::InputError&) {
    // A clear refusal is a right answer.
  }
}

inline void read_first_and_last(const data::Dataset& dataset) {
  std::vector<float> pixels(dataset.info().shape.count());
  for (const int64_t index : {int64_t{0}, dataset.info().samples - 1}) {
    dataset.read_image(index, pixels);
    dataset.sample_name(index);
  }
}

// For readers that take a path.
inline std::string as_file(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    std::abort();
  return "/proc/self/fd/" + std::to_string(descriptor);
}

}  // namespace convoy::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  convoy::fuzz::unless_refused([&] { convoy::fuzz::parse({"input", {reinterpret_cast<const char*>(bytes), size}}); });
  return 0;
}
