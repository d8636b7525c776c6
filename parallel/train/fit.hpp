#pragma once

#include "parallel/train/plan_cache.hpp"
#include "parallel/train/trainer.hpp"

namespace convoy::parallel {

FitResult run_fit(Job& job, PlanCache& workshop, const data::Splits& data, Observer& observer,
                  const FitOptions& options);

}  // namespace convoy::parallel
