#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/ops/op.hpp"
#include "core/runtime/device.hpp"

namespace convoy::ops {

// A graph's value; no_value is a null pointer.
struct Tensor {
  ValueId id = no_value;
};

// Memory that lives for one recipe and starts with any contents.
struct Scratch {
  int index = 0;
};

using Argument = std::variant<Tensor, Scratch, int32_t, uint32_t, uint64_t, float, double>;

struct KernelLaunch {
  runtime::ProgramSource source;
  std::string kernel;
  std::vector<Argument> arguments;
  runtime::Grid grid;
};

// Row-major f32 c = op(a) * op(b) + beta * c through CLBlast. Offsets and strides count elements.
struct LibraryProduct {
  struct Matrix {
    Argument memory;
    size_t offset = 0, stride = 0;
    bool transposed = false;
  };
  size_t m = 0, n = 0, k = 0;
  Matrix a, b, c;
  float beta = 0;
};

// How to do some ops on one kind of device, as a plain value.
struct Recipe {
  std::vector<std::variant<KernelLaunch, LibraryProduct>> launches;
  std::vector<size_t> scratch_bytes;

  Scratch scratch(size_t bytes) {
    scratch_bytes.push_back(bytes);
    return {static_cast<int>(scratch_bytes.size() - 1)};
  }
};

}  // namespace convoy::ops
