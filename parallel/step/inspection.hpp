#pragma once

#include "parallel/replica/replicas.hpp"
#include "parallel/step/reports.hpp"

namespace convoy::parallel {

// Looks at every value of a step, for train.debug and train.log_norms.
class Inspection {
 public:
  Inspection(const JobContext& job, const Replicas& replicas) : job_(job), replicas_(replicas) {}

  // Itself if this step's segments are to be run here, else null.
  Inspection* begin(int64_t step);
  // Under train.debug, throws base::RunError at the first value that is not finite.
  // `again`: a pipeline stage is repeating its forward pass.
  void run_segment(const plan::Executable& plan, const runtime::Queue& queue, size_t segment, bool again);
  // Collective, after the allreduce.
  void measure_norms();
  void move_norms_to(StepReport& report);

 private:
  const JobContext& job_;
  const Replicas& replicas_;
  int64_t step_ = 0;
  bool wants_norms_ = false;
  std::map<std::string, double> squares_;  // of each layer's activations
  std::map<int64_t, StepReport> norms_of_step_;
};

}  // namespace convoy::parallel
