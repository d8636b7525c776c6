#pragma once

// A variant is one way to do one op, or a run of neighbouring ops fused. The planner walks a graph and gives each
// position to the first variant that covers it. Its reference is its ops, one at a time, each by its plain kernel.

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/ops/activation.hpp"
#include "core/ir/ops/add.hpp"
#include "core/ir/ops/batch_norm.hpp"
#include "core/ir/ops/channels.hpp"
#include "core/ir/ops/convert.hpp"
#include "core/ir/ops/convolution.hpp"
#include "core/ir/ops/dropout.hpp"
#include "core/ir/ops/group_norm.hpp"
#include "core/ir/ops/loss.hpp"
#include "core/ir/ops/pool.hpp"
#include "core/ir/ops/softmax.hpp"
#include "core/runtime/abilities.hpp"

namespace convoy::backends {

using namespace ir;  // back ends name ops on every other line

struct Target {
  runtime::Abilities device;
  config::ConvAlgorithm conv_algorithm = config::ConvAlgorithm::automatic;
  config::KernelSet kernels = config::KernelSet::automatic;
  // If set, the order of every sum follows shape and device model alone, never the count of compute units.
  bool deterministic = false;
};

// Whether the choice of algorithm for a convolution is left to the planner.
inline bool any_algorithm(const Target& target, const ConvShape& shape) {
  return target.conv_algorithm == config::ConvAlgorithm::automatic &&
         shape.algorithm == config::ConvAlgorithm::automatic;
}

inline bool uses_tensor_cores(const Target& target, base::DType storage_type) {
  return target.device.has_tensor_cores() && target.device.multiplies(storage_type) &&
         target.kernels != config::KernelSet::portable;
}

// Whether the planner will give a convolution to NVIDIA's tiles.
inline bool runs_on_tensor_cores(const Target& target, base::DType storage_type, const ConvShape& shape) {
  return uses_tensor_cores(target, storage_type) && any_algorithm(target, shape);
}

// A position in a graph, with the ops that a variant may take from there on.
struct Site {
  const Graph& graph;
  const Target& target;
  std::span<const Op> ops;
  size_t start;  // the place of ops[0] among all the graph's ops, with Graph::prepare counted first
  // By value: one past the place of its last reader, or the largest size_t if it is not temporary.
  std::span<const size_t> read_until;

  // ops[index] if there is one and it is a T.
  template <typename T>
  const T* op(size_t index = 0) const {
    return index < ops.size() ? ops[index].as<T>() : nullptr;
  }
  // Whether a variant that covers the first `count` ops must store `value`.
  bool escapes(ValueId value, size_t count) const { return read_until[value] > start + count; }
  const Value& value(ValueId id) const { return graph.values[id]; }
  runtime::ProgramSource source(const std::string& file) const { return source_for(graph, file); }
  operator KernelContext() const { return {graph, target.device}; }
};

// Tile sizes and the like, by name.
using Tuning = std::map<std::string, int>;

struct Variant {
  std::string_view name;
  // How many of the site's leading ops it can do on this target; 0 if none.
  size_t (*covers)(const Site&);
  // These two get a site that is cut to the covered ops. Stores must not overlap loads: inputs, outputs and scratch
  // are distinct for the whole recipe. A temporary that no launch names gets no memory.
  Recipe (*build)(const Site&, const Tuning&);
  // Valid settings, with the best guess first. Null where there is nothing to tune.
  std::vector<Tuning> (*tunings)(const Site&) = nullptr;
  // Set for convolutions. A requested algorithm is tried before all others.
  config::ConvAlgorithm algorithm = config::ConvAlgorithm::automatic;
  // Whether it is a good choice where it covers; if not, it runs only on request or as a tuner's find. Null: always.
  bool (*favoured)(const Site&) = nullptr;
  // Its speed is not known from any measurement, so it is used only where it has beaten the standard kernels.
  bool must_win_race = false;
};

// The families, in the order that they are tried.
std::span<const Variant> streaming_variants();  // GPUs: normalisation, activation and pooling at memory speed
std::span<const Variant> matrix_variants();     // products on matrix units; never under KernelSet::portable
std::span<const Variant> cpu_variants();
std::span<const Variant> portable_variants();  // convolutions for any device: tiles, Winograd, depthwise, im2col

// The op's reference kernel, which is tried last. It runs on any OpenCL 1.2 device, shape and storage type.
const Variant& plain_variant(const Op& op);
bool is_plain(const Variant& variant);

}  // namespace convoy::backends
