#pragma once

// What the commands that use a Trainer have in common.

#include <functional>

#include "core/data/checks.hpp"
#include "core/formats/model_file.hpp"
#include "core/layers/network.hpp"
#include "launcher/config/load.hpp"
#include "launcher/json.hpp"
#include "parallel/comm/communicator.hpp"
#include "parallel/train/reports.hpp"

namespace convoy::launcher {

struct Workload {
  data::Splits data;
  layers::Network network;
  data::PixelRange pixel_range{};  // of the training data
};

// This process, as one of the ranks of a job.
struct Rank {
  std::shared_ptr<parallel::Communicator> world;

  bool leads() const { return world->rank() == 0; }
  base::Log log_once() const;  // for what every rank would say alike
  // With `run`, the data keeps the classes and the split of the run in that folder.
  data::OpenOptions open_options(const config::Experiment& experiment, const std::filesystem::path& run = {}) const;
  Workload open_workload(const config::Experiment& experiment, bool may_resume = false) const;
  base::NamedTensors initial_weights(const config::Experiment& experiment, const Workload& workload) const;
};

// Runs `work` as one rank, alone or under a launcher. An error is printed once and ends all ranks.
ExitStatus run_as_rank(const std::function<ExitStatus(const Rank&)>& work);

// The same with the command's config, once all ranks have read it and found that they agree.
ExitStatus run_with_config(const Arguments& arguments, Purpose purpose,
                           const std::function<ExitStatus(const Rank&, const config::Experiment&)>& work);

// For a command that is no job. The labels are not yet checked against the model.
Workload open_workload_alone(const config::Experiment& experiment);

// Throws base::InputError unless the loss can compare the model's outputs with every label.
void require_labels_suit(const Workload& workload, const config::LossSpec& loss);

// Synthetic data, with whatever targets the model and the loss take.
data::Splits synthetic_data_for(const layers::Network& network, const config::Experiment& experiment);

// Under data.on_bad_sample: skip, a pass over the split at `key` may leave no sample. Throws base::InputError then.
void require_some_read(int64_t samples, std::string_view key);

// A trained model brings its own loss and preprocessing.
config::Experiment with_model_settings(config::Experiment experiment, const formats::ModelFile& model);

// The table of ranks, hosts and devices.
std::string format_replicas(const parallel::JobReport& job);
Json replicas_as_json(const std::vector<parallel::ReplicaPlace>& replicas);

// A line that names the transport and why it was chosen, after a line break; nothing for a job of one replica.
std::string format_transport(const parallel::JobReport& job);

std::string precision_name(config::Precision precision);

// Classes that have no names go by their numbers.
std::string class_name(const std::vector<std::string>& names, size_t index);

}  // namespace convoy::launcher
