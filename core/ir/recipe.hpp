#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/ir/op.hpp"
#include "core/runtime/library_product.hpp"

namespace convoy::ir {

// A graph's value; no_value is a null pointer.
struct Tensor {
  ValueId id = no_value;
};

// Memory that lives for one recipe and starts with any contents.
struct Scratch {
  int index = 0;
};

using Argument = std::variant<Tensor, Scratch, int32_t, uint32_t, uint64_t, float, double>;
using Arguments = std::vector<Argument>;

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct KernelLaunch {
  runtime::ProgramSource source;
  std::string kernel;
  Arguments arguments;
  runtime::Grid grid;
};

using LibraryProduct = runtime::MatrixProductIn<Argument>;

// How to do some ops on one kind of device, as a plain value.
struct Recipe {
  std::vector<std::variant<KernelLaunch, LibraryProduct>> launches;
  std::vector<size_t> scratch_bytes;

  Scratch scratch(size_t bytes) {
    scratch_bytes.push_back(bytes);
    return {static_cast<int>(scratch_bytes.size() - 1)};
  }
};

}  // namespace convoy::ir
