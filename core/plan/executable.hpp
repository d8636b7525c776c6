#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/backends/variant.hpp"
#include "core/base/log.hpp"
#include "core/plan/device_parameters.hpp"
#include "core/plan/launch_record.hpp"

namespace convoy::plan {

// Which weight gradients run on a second queue; see overlap.hpp. Measured on an H100.
struct OverlapRules {
  // With less of both, the host's time for events may exceed the gain. Such a one waits for others, and goes with them.
  double least_flops = 2e9, least_bytes = 24e6;
  double held_bytes = 64e6;  // of operands in one batch of them. The main queue waits for a batch after the next one
  size_t least_count = 8;    // so many go together however small they are
};

struct PlanOptions {
  config::ConvAlgorithm conv_algorithm = config::ConvAlgorithm::automatic;
  config::KernelSet kernels = config::KernelSet::automatic;
  bool deterministic = false;     // also ignores the local tuning cache
  bool recompute = false;         // see rewrite/recompute.hpp
  bool fuse = true;               // false: no rewriting, and one op to a recipe
  bool plain_only = false;        // only the reference kernels
  bool separate_buffers = false;  // a buffer for each tensor, so that a memory checker sees overruns
  bool check_variants = true;     // each against the reference kernels, the first time that a device uses it
  std::span<const backends::Variant> first_variants;  // tried before all families
  std::optional<OverlapRules> overlap;                // in place of the device's own
  base::Log log;
  std::function<void()> on_progress;  // called between builds, so that a watchdog can tell slow from stuck
};

// A run of launches, and what is ready after it.
struct Segment {
  std::vector<int> finished_buckets;
  std::optional<ir::Exchange> exchange;  // must be merged before the next segment starts
  bool ends_forward = false;
};

// The device memory that compile() would take besides the parameters. Needs no device.
uint64_t planned_bytes(const ir::Graph& graph, const runtime::Abilities& device, const PlanOptions& options);

using ExternalBuffers = std::map<ir::ValueId, runtime::Buffer>;  // for the values of ir::Storage::external

// A graph with its kernels chosen and built, its memory placed and its arguments set. Replaying it only enqueues.
class Executable {
 public:
  // A variant that fails to build or fails its check against the reference kernels is left out, with a notice.
  // Where `parameters` has no buckets, each of the graph's parameter values gets a buffer of its own.
  static Executable compile(const ir::Graph& graph, const runtime::Device& device, const DeviceParameters& parameters,
                            const PlanOptions& options, const ExternalBuffers& external = {});

  const ir::Graph& graph() const;  // after rewriting; the ids of kept and exchanged values are unchanged
  const std::vector<Segment>& segments() const;
  runtime::Buffer buffer(ir::ValueId value) const;
  uint64_t device_bytes() const;
  size_t launch_count() const;
  std::string choices() const;  // a line for each recipe: its ops, variant and tuning

  // Before the first pass, and whenever the parameters have changed.
  void enqueue_prepare(const runtime::Queue& queue) const;
  // `records` needs a profiling queue, and then has the launches run one at a time.
  void enqueue_segment(const runtime::Queue& queue, size_t segment, std::vector<LaunchRecord>* records = nullptr) const;
  void enqueue_all(const runtime::Queue& queue, std::vector<LaunchRecord>* records = nullptr) const;

  // Runs a segment one recipe at a time, waiting after each, and shows `inspect` the live part of every float value
  // that it stored.
  using Inspector = std::function<void(const ir::Op& producer, ir::ValueId value, std::span<const float> values)>;
  void inspect_segment(const runtime::Queue& queue, size_t segment, const Inspector& inspect) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace convoy::plan
