#include "launcher/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/config/settings.hpp"
#include "core/formats/pretrained.hpp"
#include "launcher/config/layer_keys.hpp"
#include "launcher/console.hpp"
#include "launcher/run/folder.hpp"
#include "parallel/comm/session.hpp"
#include "parallel/setup/agreement.hpp"

namespace convoy::launcher {
namespace {

data::OpenOptions options_for(const config::Experiment& experiment, base::Log log) {
  return {
      .seed = experiment.seed, .log = std::move(log), .wants_targets = experiment.loss.type == config::LossType::mse};
}

void warn_of_likely_mistakes(const config::Experiment& experiment, const data::DatasetInfo& info,
                             const layers::Network& network, const base::Log& log) {
  const int64_t outputs = layers::output_shape(network).count(), names = std::ssize(info.class_names);
  if (experiment.loss.type == config::LossType::cross_entropy && names > 0 && outputs > names) {
    log.warning(fmt::format(
        "the model has {} outputs but the data has {} classes, so it may predict one with no name; size its last layer",
        outputs, names));
  }
  if (info.pixel_type != data::PixelType::f32 &&
      std::ranges::any_of(experiment.data.normalize.mean, [](double mean) { return mean > 1; })) {
    log.warning("data.normalize: a mean is above 1, but these pixels are scaled to run from 0 to 1 before it applies");
  }
}

// Opens the data, and sizes the model for it.
Workload make_workload(const config::Experiment& experiment, const data::OpenOptions& options) {
  data::Splits data = data::open_splits(experiment.data, options);
  const data::DatasetInfo& info = data.train->info();
  layers::Network network =
      layers::make_network(experiment.model, info.shape, std::max(info.classes, info.target_width));
  layers::check_trainable(network);
  warn_of_likely_mistakes(experiment, info, network, options.log);
  const data::PixelRange pixel_range = data::pixel_range(*data.train);
  return {std::move(data), std::move(network), pixel_range};
}

}  // namespace

base::Log Rank::log_once() const { return leads() ? console_log() : base::Log{}; }

data::OpenOptions Rank::open_options(const config::Experiment& experiment) const {
  data::OpenOptions options = options_for(experiment, log_once());
  options.once_per_job = [ranks = world](const auto& make) { return parallel::on_first_rank(*ranks, make); };
  return options;
}

Workload Rank::open_workload(const config::Experiment& experiment, bool may_resume) const {
  data::OpenOptions options = open_options(experiment);
  options.resumes_on = [&](const data::Dataset& train) {
    return may_resume && holds_run_on(experiment.output, train, *world);
  };
  Workload workload = make_workload(experiment, options);
  require_labels_suit(workload, experiment.loss.type);
  return workload;
}

base::NamedTensors Rank::initial_weights(const config::Experiment& experiment, const Workload& workload) const {
  return formats::initial_weights(workload.network, experiment.seed, experiment.model.weights, log_once());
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

void require_labels_suit(const Workload& workload, config::LossType loss) {
  // This names the sample at fault, which the count of classes cannot.
  for (const auto& dataset : {workload.data.train, workload.data.val}) {
    if (!dataset || loss != config::LossType::cross_entropy || dataset->info().target_width > 0) continue;
    data::require_labels_below(*dataset, layers::output_shape(workload.network).count());
  }
  const data::DatasetInfo& info = (workload.data.train ? workload.data.train : workload.data.val)->info();
  layers::check_labels(workload.network, loss, info.classes, info.target_width);
}

void require_some_read(int64_t samples, std::string_view key) {
  if (samples > 0) return;
  throw base::InputError(fmt::format("{}: every sample is bad and was skipped; 'convoy check --data' lists why", key));
}

config::Experiment with_model_settings(config::Experiment experiment, const formats::ModelFile& model) {
  experiment.loss = {.type = model.loss};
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

std::string precision_name(config::Precision precision) {
  return precision == config::Precision::bf16 ? "bf16" : "fp32";
}

size_t confusion_side(const parallel::Evaluation& evaluation) {
  return std::llround(std::sqrt(evaluation.confusion.size()));
}

std::string class_name(const std::vector<std::string>& names, size_t index) {
  return index < names.size() ? names[index] : std::to_string(index);
}

}  // namespace convoy::launcher
