#include <fmt/core.h>

#include <cmath>

#include "core/base/text.hpp"
#include "core/data/checks.hpp"
#include "core/formats/pretrained.hpp"
#include "core/ir/ops/update.hpp"
#include "core/layers/summary.hpp"
#include "core/layers/targets.hpp"
#include "core/plan/executable.hpp"
#include "launcher/class_balance.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"
#include "launcher/json.hpp"

namespace convoy::launcher {
namespace {

struct Findings {
  layers::Summary summary;
  int64_t train_samples = 0, val_samples = 0;
  int micro_batch = 0;
  uint64_t parameter_bytes = 0, activation_bytes = 0;
  std::optional<std::vector<std::string>> bad_samples;  // under --data
  std::vector<ClassSize> classes;
};

// Weights, gradients and the optimizer's state.
uint64_t estimate_parameter_bytes(const config::Experiment& experiment, const layers::Summary& summary) {
  const size_t state_slots = ir::slot_names(experiment.optimizer).size();
  const size_t weight_bytes = sizeof(float) + (base::has_16_bits(storage_type_of(experiment.train.precision)) ? 2 : 0);
  const int64_t weights = summary.parameters + (experiment.train.ema ? summary.trainable : 0);
  return weights * weight_bytes + summary.trainable * sizeof(float) * (1 + state_slots);
}

// Kernels need differing scratch space, so this is for a nameless GPU with standard ones.
uint64_t estimate_activation_bytes(const config::Experiment& experiment, const layers::Network& network, int samples) {
  constexpr uint64_t ample = uint64_t{1} << 50;
  const runtime::Abilities device{.kind = runtime::DeviceKind::gpu,
                                  .compute_units = 32,
                                  .max_work_group = 256,
                                  .local_bytes = 32 << 10,
                                  .global_bytes = ample,
                                  .max_allocation = ample};
  const ir::Graph graph =
      layers::training_graph(network, experiment.loss, {samples, storage_type_of(experiment.train.precision)});
  return plan::planned_bytes(graph, device,
                             {.conv_algorithm = experiment.train.conv_algorithm,
                              .deterministic = true,
                              .recompute = experiment.train.recompute});
}

std::vector<std::string> list_bad_samples(const Workload& workload, config::LossType loss) {
  const int64_t outputs = layers::classes_of(layers::output_shape(workload.network), loss);
  std::vector<std::string> messages;
  for (const auto& dataset : {workload.data.train, workload.data.val}) {
    if (!dataset) continue;
    for (data::BadSample& bad : data::find_bad_samples(*dataset)) messages.push_back(std::move(bad.message));
    for (int64_t i = 0;
         dataset->info().target.is_label() && dataset->info().classes > outputs && i < dataset->info().samples; ++i) {
      if (dataset->label(i) < outputs) continue;
      messages.push_back(fmt::format("{}: its label is {}, and the model has {} outputs", dataset->sample_name(i),
                                     dataset->label(i), outputs));
    }
  }
  return messages;
}

Findings examine(const config::Experiment& experiment, const Workload& workload, int ranks) {
  Findings findings{layers::summarize(workload.network), workload.data.train->info().samples};
  if (workload.data.val) findings.val_samples = workload.data.val->info().samples;
  if (experiment.data.format != config::DataFormat::synthetic) findings.classes = class_sizes(workload.data);
  const int batch = experiment.train.batch_size;
  findings.micro_batch =
      std::min(batch, experiment.train.micro_batch.value_or(static_cast<int>(base::ceil_div(batch, ranks))));
  findings.parameter_bytes = estimate_parameter_bytes(experiment, findings.summary);
  findings.activation_bytes = estimate_activation_bytes(experiment, workload.network, findings.micro_batch);
  return findings;
}

std::string findings_as_json(const Findings& findings, const data::DatasetInfo& info) {
  Json json{{"train_samples", findings.train_samples},
            {"val_samples", findings.val_samples},
            {"classes", info.classes},
            {"input", {info.shape.channels, info.shape.height, info.shape.width}},
            {"parameters", findings.summary.parameters},
            {"trainable", findings.summary.trainable},
            {"flops", std::llround(findings.summary.flops)},
            {"device_bytes", findings.parameter_bytes + findings.activation_bytes}};
  if (!findings.classes.empty()) json["class_counts"] = class_sizes_as_json(findings.classes);
  if (findings.bad_samples) json["bad_samples"] = *findings.bad_samples;
  for (const layers::TensorSummary& tensor : findings.summary.tensors) {
    json["tensors"].push_back({{"name", tensor.name}, {"shape", tensor.shape}, {"state", tensor.state}});
  }
  for (const layers::LayerSummary& layer : findings.summary.layers) {
    json["layers"].push_back({{"name", layer.name},
                              {"type", layer.type},
                              {"output", layer.output},
                              {"parameters", layer.parameters},
                              {"flops", std::llround(layer.flops)}});
  }
  return json_line(json);
}

std::string findings_as_text(const Findings& findings, const data::DatasetInfo& info) {
  const std::string labels = info.target.has_floats()
                                 ? fmt::format("{} targets", info.target.shape.count())
                                 : fmt::format("{}{} classes", info.target.is_mask() ? "masks of " : "", info.classes);
  std::string text = fmt::format("{} training and {} validation samples of {}x{}x{}, with {}\n\n{}{}",
                                 base::format_count(findings.train_samples), base::format_count(findings.val_samples),
                                 info.shape.channels, info.shape.height, info.shape.width, labels,
                                 findings.classes.empty() ? "" : class_sizes_as_text(findings.classes) + "\n\n",
                                 layers::describe(findings.summary));
  text +=
      fmt::format("About {} of device memory at micro-batch {}, of which {} is weights, gradients and optimizer state",
                  base::format_bytes(findings.parameter_bytes + findings.activation_bytes), findings.micro_batch,
                  base::format_bytes(findings.parameter_bytes));
  if (!findings.bad_samples) return text;
  return text + "\n\n" +
         (findings.bad_samples->empty() ? "Every sample can be read" : base::join(*findings.bad_samples, "\n"));
}

void check_experiment(const config::Experiment& experiment, const Arguments& arguments) {
  const int ranks = arguments.positive_integer("--ranks").value_or(1);
  const Workload workload = open_workload_alone(experiment);
  std::optional<std::vector<std::string>> bad;
  if (arguments.has("--data")) bad = list_bad_samples(workload, experiment.loss.type);
  const bool lists_bad_samples = bad && !bad->empty();
  if (!lists_bad_samples) require_labels_suit(workload, experiment.loss);
  if (!experiment.model.weights.empty()) {
    formats::initial_weights(workload.network, experiment.seed, experiment.model.weights, console_log());
  }
  Findings findings = examine(experiment, workload, ranks);
  findings.bad_samples = bad;
  print_line((arguments.has("--json") ? findings_as_json : findings_as_text)(findings, workload.data.train->info()));
  warn_of_imbalance(findings.classes, experiment, console_log());
  if (!lists_bad_samples) return;
  require_labels_suit(workload, experiment.loss);
  throw base::InputError(fmt::format(
      "data: bad samples found: {}; mend or remove them. data.on_bad_sample: skip passes over unreadable files",
      bad->size()));
}

ExitStatus run_check(const Arguments& arguments) {
  const ConfigFile config(arguments);
  config.blaming([&] { check_experiment(config.experiment, arguments); });
  return ExitStatus::done;
}

}  // namespace

Command check_command() {
  return {
      "check", "Validate a config and print its class counts, shapes, parameters, FLOPs and memory; needs no device",
      "convoy check configs/fashion_cnn.yaml --data",
      config_options({{"--data", "Read every sample and list all bad ones", Takes::nothing},
                      {"--ranks", "Give each device's memory when so many ranks, with a device each, share the batch",
                       Takes::one, "N"},
                      json_option()}),
      run_check};
}

}  // namespace convoy::launcher
