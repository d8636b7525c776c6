#pragma once

#include "core/config/experiment.hpp"
#include "core/plan/parameter_layout.hpp"
#include "parallel/reduce/sum_plan.hpp"

namespace convoy::parallel {

// What a rank asks of the whole job at the end of a step.
struct ControlFlags {
  bool stop = false, save = false;
};

// The host's part of a gradient sum: across contexts, then across ranks. One thread at a time may use it.
class AllReduce {
 public:
  // Collective.
  AllReduce(Communicator& communicator, config::Compression compression);

  // `parts` holds plan.parts of one bucket back to back, or room for one. The job's sum replaces the first.
  void sum(std::span<float> parts, const SumPlan& plan, const plan::ParameterLayout& layout, int bucket);
  // What any rank flags.
  ControlFlags share(ControlFlags mine);

 private:
  void sum_compressed(std::span<float> values, const plan::ParameterLayout& layout, int bucket);

  std::shared_ptr<Communicator> communicator_;
  config::Compression compression_;
};

}  // namespace convoy::parallel
