#pragma once

#include <optional>

#include "core/backends/check/check_kernels.hpp"
#include "core/backends/sites.hpp"

namespace convoy::backends {

struct Verdict {
  double error = 0;   // the worst float output's, relative
  std::string fault;  // empty if it passed

  bool passed() const { return fault.empty(); }
};

// Some of a graph's ops on seeded inputs, for checking recipes against the reference kernels and for timing them.
// Padding holds NaN, and so do outputs and scratch before each check. A sequence of recipes does all of the ops.
class Trial {
 public:
  // `sites` must outlive it.
  Trial(const runtime::Device& device, const Sites& sites, const OpRange& range, int live);

  // Both throw base::RunError if a kernel does not build or launch.
  Verdict check(std::span<const Recipe> recipes);
  // The median of the device's time. Recipes that take longer than `enough` run only twice.
  double seconds(std::span<const Recipe> recipes, double enough);

 private:
  struct Guarded {
    runtime::Buffer buffer;  // with room after `bytes` that must stay poisoned
    size_t bytes = 0;
  };
  using Values = std::map<ValueId, Guarded>;
  struct Bound {
    std::vector<runtime::Kernel> kernels;
    Values written;
    std::vector<Guarded> scratch;
  };

  Guarded poisoned(size_t bytes) const;
  bool is_overrun(const Guarded& guarded) const;
  Bound bind(std::span<const Recipe> recipes) const;
  void run(const Bound& bound) const;
  const Values& expected();
  void judge(const Op& op, const Operand& operand, const Values& actual, Verdict& verdict);

  runtime::Device device_;
  runtime::Queue queue_;
  const Sites& sites_;
  OpRange range_;
  Site site_;
  CheckKernels kernels_;
  Values inputs_;
  std::optional<Values> expected_;
};

// A count of live samples that leaves some padding, where there are two samples or more.
int short_batch(const Graph& graph);

// On a full batch and on a short one. A kernel that does not build or launch is a fault too.
Verdict check_recipes(const runtime::Device& device, const Sites& sites, const OpRange& range,
                      std::span<const Recipe> recipes);

}  // namespace convoy::backends
