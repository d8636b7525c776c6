#pragma once

#include "parallel/train/plan_cache.hpp"

namespace convoy::parallel {

// Collective. Loads the folder's newest checkpoint into the replicas, and returns it without its tensors.
// Throws base::InputError, which names the key, if it belongs to a run whose `arithmetic` differs.
std::optional<Checkpoint> resume_run(const JobContext& job, PlanCache& plans, const std::filesystem::path& folder,
                                     const config::Settings& arithmetic, const Epochs& epochs);

}  // namespace convoy::parallel
