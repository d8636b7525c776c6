#pragma once

#include "core/plan/tools/profile.hpp"
#include "parallel/train/plan_cache.hpp"

namespace convoy::parallel {

// Times whole steps on full batches, by fit()'s path. Without `steps`, as many as take about two seconds.
BenchReport run_bench(JobContext& job, PlanCache& plans, const std::shared_ptr<const data::Dataset>& data,
                      std::optional<int> steps, plan::Profile* profile);

// Times whole predictions of one batch of `data`, from host memory to host memory. `attach` gives the evaluator for it.
BenchReport run_inference_bench(JobContext& job, PlanCache& plans, const data::Dataset& data,
                                const std::function<Evaluator&(const std::shared_ptr<const data::Dataset>&)>& attach,
                                std::optional<int> steps, plan::Profile* profile);

}  // namespace convoy::parallel
