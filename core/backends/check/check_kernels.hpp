#pragma once

#include "core/backends/variant.hpp"
#include "core/ir/graph.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::backends {

// Makes up a site's inputs and judges its outputs, on the device.
class CheckKernels {
 public:
  CheckKernels(runtime::Device device, runtime::Queue queue, const Site& site, int live);

  // Seeded values that suit the operand's role. Samples that are not live are left as they are.
  void make_up(const Op& reader, const Operand& operand, const runtime::Buffer& buffer) const;

  // Over the live samples. For floats: the larger of the root-mean-square difference and the largest difference,
  // each relative to the same measure of `expected`. For masks and choices: the share that differs, less a couple.
  double difference(const Operand& operand, const runtime::Buffer& actual, const runtime::Buffer& expected) const;

 private:
  struct Spread;
  struct Gaps;

  int64_t live_count(const Operand& operand) const;
  runtime::Grid launch(const std::string& kernel, int64_t count,
                       const std::vector<runtime::KernelArgument>& arguments) const;
  static Spread spread_of(const Op& reader, const Operand& operand);
  void make_up_choices(const PoolShape& shape, const Operand& operand, const runtime::Buffer& buffer) const;
  Gaps compare(int32_t type, int64_t first, int64_t count, const runtime::Buffer& actual,
               const runtime::Buffer& expected) const;

  runtime::Device device_;
  runtime::Queue queue_;
  Site site_;
  int live_;
  runtime::Buffer results_;
};

}  // namespace convoy::backends
