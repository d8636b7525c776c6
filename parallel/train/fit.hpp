#pragma once

#include "parallel/train/plan_cache.hpp"
#include "parallel/train/trainer.hpp"

namespace convoy::parallel {

FitResult run_fit(JobContext& job, PlanCache& plans, const data::Splits& data, Observer& observer,
                  const FitOptions& options);

}  // namespace convoy::parallel
