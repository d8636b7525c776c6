#pragma once

// The public options as the typed description that a config also fills in. Each checks its ranges and throws
// base::InputError.

#include "convoy/options.hpp"
#include "core/base/log.hpp"
#include "core/config/experiment.hpp"

namespace convoy {

config::Experiment experiment_of(const ModelOptions& options);
base::Log log_of(const ModelOptions& options);
config::OptimizerSpec optimizer_spec(const Optimizer& optimizer);
config::LossSpec loss_spec(const Loss& loss);
config::NormalizeSpec normalize_spec(const std::vector<double>& mean, const std::vector<double>& deviation);
void check_normalize(const config::NormalizeSpec& spec, base::ImageShape input);
config::Experiment with_fit_options(config::Experiment experiment, const FitOptions& options);

void require_at_least(const std::string& what, double value, double least);

}  // namespace convoy
