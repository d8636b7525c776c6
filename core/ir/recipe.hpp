#pragma once

#include <algorithm>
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

// So many uint32_t that are zero when a launch starts, and that it must leave zero. All launches share them, so those
// that name them stay on one queue.
struct Counters {
  static constexpr size_t count = 1024;
};

using Argument = std::variant<Tensor, Scratch, Counters, int32_t, uint32_t, uint64_t, float, double>;
using Arguments = std::vector<Argument>;

inline Argument counters_if(bool used) { return used ? Argument{Counters{}} : Tensor{}; }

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
  // Its kernel follows kernels/common/jobs.cl, and no later launch writes its scratch. See plan/merging.hpp.
  bool is_job = false;
};

// A launch of one job, with a row of work-groups.
inline KernelLaunch job_launch(runtime::ProgramSource source, std::string kernel, const Arguments& arguments,
                               int64_t groups, size_t items) {
  return {.source = source.define("JOBS", 1),
          .kernel = std::move(kernel),
          .arguments = Arguments{uint32_t{0}} + arguments,
          .grid = {{static_cast<size_t>(groups), 1, 1}, {items, 1, 1}},
          .is_job = true};
}

using LibraryProduct = runtime::MatrixProductIn<Argument>;

// How to do some ops on one kind of device, as a plain value.
struct Recipe {
  std::vector<std::variant<KernelLaunch, LibraryProduct>> launches;
  std::vector<size_t> scratch_bytes;

  void add(KernelLaunch launch) { launches.emplace_back(std::move(launch)); }
  bool calls_a_library() const {
    return std::ranges::any_of(launches, [](const auto& each) { return std::holds_alternative<LibraryProduct>(each); });
  }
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
