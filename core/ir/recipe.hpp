#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/ir/graph.hpp"
#include "core/runtime/abilities.hpp"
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
  // It only rearranges its tensors into its scratch, which no other launch writes. See plan/hoisting.hpp.
  bool packs_weights = false;
};

using LibraryProduct = runtime::MatrixProductIn<Argument>;

// How to do some ops on one kind of device, as a plain value.
struct Recipe {
  std::vector<std::variant<KernelLaunch, LibraryProduct>> launches;
  std::vector<size_t> scratch_bytes;

  void add(KernelLaunch launch) { launches.emplace_back(std::move(launch)); }
  void mark_last_as_packing() { std::get<KernelLaunch>(launches.back()).packs_weights = true; }
  Scratch scratch(size_t bytes) {
    scratch_bytes.push_back(bytes);
    return {static_cast<int>(scratch_bytes.size() - 1)};
  }
};

// kernels/common/types.cl's defines for this graph, on an embedded file.
inline runtime::ProgramSource source_for(const Graph& graph, const std::string& file) {
  return runtime::ProgramSource{.file = file}
      .define("STORAGE_BF16", graph.storage_type == base::DType::bf16)
      .define("STORAGE_F16", graph.storage_type == base::DType::f16)
      .define("STORAGE_F64", graph.storage_type == base::DType::f64);
}

// All that an op's reference kernel may depend on, besides the op.
struct KernelContext {
  const Graph& graph;
  const runtime::Abilities& device;

  runtime::ProgramSource source(const std::string& file) const { return source_for(graph, file); }
};

}  // namespace convoy::ir
