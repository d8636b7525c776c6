#pragma once

#include "parallel/trainer.hpp"
#include "parallel/workshop.hpp"

namespace convoy::parallel {

FitResult run_fit(Job& job, Workshop& workshop, const data::Splits& data, Observer& observer,
                  const FitOptions& options);

}  // namespace convoy::parallel
