#pragma once

#include "parallel/train/plan_cache.hpp"
#include "parallel/train/trainer.hpp"

namespace convoy::parallel {

// Collective. Loads the folder's newest checkpoint into the replicas, and returns it without its tensors.
// Throws base::InputError if options.check_resume refuses it, or if it lies past the last epoch.
std::optional<Checkpoint> resume_run(const JobContext& job, PlanCache& plans, const FitOptions& options,
                                     const Epochs& epochs);

}  // namespace convoy::parallel
