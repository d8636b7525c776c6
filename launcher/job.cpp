#include "launcher/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/config/conflicts.hpp"
#include "core/config/settings.hpp"
#include "core/data/sources/synthetic.hpp"
#include "core/data/targets.hpp"
#include "core/data/whitening.hpp"
#include "core/formats/onnx/import.hpp"
#include "core/formats/pretrained.hpp"
#include "core/layers/targets.hpp"
#include "launcher/config/layer_keys.hpp"
#include "launcher/console.hpp"
#include "launcher/run/folder.hpp"
#include "parallel/comm/session.hpp"
#include "parallel/setup/agreement.hpp"

namespace convoy::launcher {
namespace {

data::OpenOptions options_for(const config::Experiment& experiment, base::Log log) {
  data::OpenOptions options = data::options_for(experiment.loss);
  options.seed = experiment.seed;
  options.log = std::move(log);
  return options;
}

void warn_of_likely_mistakes(const config::Experiment& experiment, const data::DatasetInfo& info,
                             const layers::Network& network, const base::Log& log) {
  const int64_t outputs = layers::output_shape(network).channels, names = std::ssize(info.class_names);
  if (experiment.loss.type == config::LossType::cross_entropy && names > 0 && outputs > names) {
    log.warning(fmt::format(
        "the model has {} outputs but the data has {} classes, so it may predict one with no name; size its last layer",
        outputs, names));
  }
  data::warn_of_unmoved_targets(info, experiment, log);
  if (info.pixel_type != data::PixelType::f32 &&
      std::ranges::any_of(experiment.data.normalize.mean, [](double mean) { return mean > 1; })) {
    log.warning("data.normalize: a mean is above 1, but these pixels are scaled to run from 0 to 1 before it applies");
  }
}

// How many a preset's last layer gets.
int outputs_for(const data::DatasetInfo& info, config::LossType loss) {
  if (info.target.has_floats()) return info.target.shape.channels;
  return loss == config::LossType::binary_cross_entropy && info.classes <= 2 ? 1 : info.classes;
}

// Opens the data, and sizes the model for it.
Workload make_workload(const config::Experiment& experiment, const data::OpenOptions& options) {
  data::Splits data = data::open_splits(experiment.data, options);
  const data::DatasetInfo info = data.train->info();
  layers::Network network = formats::open_network(experiment.model, info.shape, outputs_for(info, experiment.loss.type),
                                                  experiment.seed, options.log);
  if (experiment.data.format == config::DataFormat::synthetic) data = synthetic_data_for(network, experiment);
  layers::check_trainable(network);
  layers::check_groups(network, experiment.optimizer);
  config::require_monitored_field(experiment.train.monitor, experiment.loss.type, data.train->info().target);
  warn_of_likely_mistakes(experiment, info, network, options.log);
  const data::PixelRange pixel_range = data::pixel_range(*data.train);
  return {std::move(data), std::move(network), pixel_range};
}

}  // namespace

base::Log Rank::log_once() const { return leads() ? console_log() : base::Log{}; }

data::OpenOptions Rank::open_options(const config::Experiment& experiment, const std::filesystem::path& run) const {
  data::OpenOptions options = options_for(experiment, log_once());
  options.once_per_job = [ranks = world](const auto& make) { return parallel::on_first_rank(*ranks, make); };
  options.resumes_on = [ranks = world, run](const data::Dataset& train) {
    return !run.empty() && holds_run_on(run, train, *ranks);
  };
  return options;
}

Workload Rank::open_workload(const config::Experiment& experiment, bool may_resume) const {
  Workload workload = make_workload(experiment, open_options(experiment, may_resume ? experiment.output : ""));
  require_labels_suit(workload, experiment.loss);
  return workload;
}

base::NamedTensors Rank::initial_weights(const config::Experiment& experiment, const Workload& workload) const {
  const std::string& file = experiment.model.weights;
  const data::Dataset& train = *workload.data.train;
  if (!file.empty() && train.info().pixel_type == data::PixelType::f32) {
    // Normalisation may make up for another range, so only bytes that nothing scales are reported.
    const auto trained = formats::recorded_pixel_range(file);
    if (!trained || (*trained)[1] <= 1) data::warn_of_other_scale(train, {}, experiment.data.normalize, log_once());
  }
  base::NamedTensors weights = formats::initial_weights(workload.network, experiment.seed, file, log_once());
  data::fit_whitening(workload.network, train, experiment.data.normalize, weights);
  return weights;
}

ExitStatus run_as_rank(const std::function<ExitStatus(const Rank&)>& work) {
  parallel::Session session(print_error, console_log());
  try {
    const ExitStatus status = work({session.world()});
    session.finish();
    return status;
  } catch (const std::exception& error) {
    session.fail(error.what(), static_cast<int>(status_of(error)));
    return status_of(error);
  }
}

ExitStatus run_with_config(const Arguments& arguments, Purpose purpose,
                           const std::function<ExitStatus(const Rank&, const config::Experiment&)>& work) {
  return run_as_rank([&](const Rank& rank) {
    const ConfigFile config(arguments, purpose);
    rank.world->set_timeout(config.experiment.parallel.timeout);
    parallel::require_agreement(*rank.world, config::shared_settings(config.experiment, layer_catalog()));
    return config.blaming([&] { return work(rank, config.experiment); });
  });
}

Workload open_workload_alone(const config::Experiment& experiment) {
  return make_workload(experiment, options_for(experiment, console_log()));
}

void require_labels_suit(const Workload& workload, const config::LossSpec& loss) {
  for (const auto& dataset : {workload.data.train, workload.data.val}) {
    if (dataset) data::require_labels_suit(*dataset, workload.network, loss);
  }
}

data::Splits synthetic_data_for(const layers::Network& network, const config::Experiment& experiment) {
  const base::ImageShape output = layers::output_shape(network);
  const config::TargetInfo target = layers::target_for(output, experiment.loss.type);
  config::DataSpec spec = experiment.data;
  if (target.is_mask() && !spec.classes) spec.classes = layers::classes_of(output, experiment.loss.type);
  return data::synthetic_splits(spec, experiment.seed, target);
}

void require_some_read(int64_t samples, std::string_view key) {
  if (samples > 0) return;
  throw base::InputError(fmt::format("{}: every sample is bad and was skipped; 'convoy check --data' lists why", key));
}

config::Experiment with_model_settings(config::Experiment experiment, const formats::ModelFile& model) {
  const std::optional<int> ignore_index = experiment.loss.ignore_index;  // other data may mark such pixels otherwise
  experiment.loss = model.loss_spec();
  if (ignore_index) experiment.loss.ignore_index = ignore_index;
  experiment.data.shape = model.input;
  experiment.data.resize = model.resize;
  if (model.background) experiment.data.background = model.background;
  experiment.data.normalize = model.normalize;
  experiment.data.augment.clear();
  return experiment;
}

std::string format_replicas(const parallel::JobReport& job) {
  std::vector<std::vector<std::string>> rows{{"rank", "host", "device", "units", "name"}};
  for (const parallel::ReplicaPlace& place : job.replicas) {
    rows.push_back({std::to_string(place.rank), place.host, std::to_string(place.device_number),
                    std::to_string(place.compute_units), place.device});
  }
  return format_table(rows, "rlrrl");
}

Json replicas_as_json(const std::vector<parallel::ReplicaPlace>& replicas) {
  Json list = Json::array();
  for (const parallel::ReplicaPlace& place : replicas) {
    list.push_back({{"rank", place.rank}, {"host", place.host}, {"device", place.device}, {"driver", place.driver}});
  }
  return list;
}

std::string format_transport(const parallel::JobReport& job) {
  if (job.transport.empty()) return {};
  return "\ntransport: " + job.transport + (job.transport_reason.empty() ? "" : " (" + job.transport_reason + ")");
}

std::string precision_name(config::Precision precision) { return name_of(precision); }

std::string class_name(const std::vector<std::string>& names, size_t index) {
  return index < names.size() ? names[index] : std::to_string(index);
}

}  // namespace convoy::launcher
