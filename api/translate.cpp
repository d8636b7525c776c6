#include "api/translate.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/config/conflicts.hpp"
#include "core/config/keys.hpp"

namespace convoy {
namespace {

void require_range(bool holds, const std::string& what, const std::string& range, double value) {
  if (!holds || !std::isfinite(value)) throw base::InputError(fmt::format("{} must be {}, not {}", what, range, value));
}

// It is read as a config's step is, so both have the same options and limits.
config::AugmentSpec augment_spec(const AugmentStep& step) {
  using config::Node;
  const auto source = std::make_shared<const config::Source>(config::Source{"fit: augment", false});
  const auto scalar = [&](const auto& value) {
    return Node{.kind = Node::Kind::scalar, .text = fmt::format("{}", value), .source = source};
  };
  const auto list = [&](const std::vector<double>& numbers) {
    Node node{.kind = Node::Kind::list, .source = source};
    std::ranges::transform(numbers, std::back_inserter(node.children), scalar);
    return node;
  };
  Node root{.source = source};
  Node& options = root.add(step.name, {.source = source});
  for (const auto& [name, option] : step.options) {
    if (const auto* word = std::get_if<std::string>(&option.value)) options.add(name, scalar(*word));
    if (const auto* number = std::get_if<double>(&option.value)) options.add(name, scalar(*number));
    if (const auto* numbers = std::get_if<std::vector<double>>(&option.value)) options.add(name, list(*numbers));
  }
  config::assign_paths(root);
  config::AugmentSpec spec;
  config::augment_field(spec).read(root);
  return spec;
}

std::vector<config::AugmentSpec> augment_specs(const Augment& augment) {
  require_at_least("fit: crop_padding", augment.crop_padding, 0);
  require_at_least("fit: cutout_size", augment.cutout_size, 0);
  std::vector<config::AugmentSpec> specs;
  if (augment.crop_padding > 0)
    specs.push_back({.type = config::AugmentType::random_crop, .padding = augment.crop_padding});
  if (augment.flip) specs.push_back({.type = config::AugmentType::flip});
  if (augment.cutout_size > 0) specs.push_back({.type = config::AugmentType::cutout, .size = augment.cutout_size});
  for (const AugmentStep& step : augment.steps) specs.push_back(augment_spec(step));
  return specs;
}

}  // namespace

void require_at_least(const std::string& what, double value, double least) {
  require_range(value >= least, what, fmt::format("at least {}", least), value);
}

void require_positive(const std::string& what, double value) { require_range(value > 0, what, "above 0", value); }

void require_between(const std::string& what, double value, double least, double most) {
  require_range(value >= least && value <= most, what, fmt::format("from {} to {}", least, most), value);
}

void require_share(const std::string& what, double value) {
  require_range(value >= 0 && value < 1, what, "at least 0 and below 1", value);
}

config::Experiment experiment_of(const ModelOptions& options) {
  require_between("Sequential: split", options.split, 1, 1024);
  require_at_least("Sequential: micro_batch", options.micro_batch.value_or(1), 1);
  require_positive("Sequential: timeout", options.timeout);
  require_share("Sequential: ema", options.ema.value_or(0));
  config::DataSpec data;
  data.test_flips =
      named<config::Flips>("Sequential: test_flips", options.test_flips, config::flips_field(data.test_flips).choices);
  return {
      .seed = options.seed,
      .data = data,
      .train = {.micro_batch = options.micro_batch,
                .precision = named<config::Precision>("Sequential: precision", options.precision,
                                                      {"auto", "fp32", "bf16", "fp16"}),
                .recompute = options.recompute,
                .kernels = named<config::KernelSet>("Sequential: kernels", options.kernels, {"auto", "portable"}),
                .deterministic = options.deterministic,
                .log_every = 1,
                .debug = options.debug,
                .log_norms = options.log_norms,
                .ema = options.ema},
      .parallel = {.devices = options.devices.empty() ? config::DeviceChoice::automatic : config::DeviceChoice::listed,
                   .device_numbers = options.devices,
                   .split = options.split,
                   .sync_batch_norm = options.sync_batch_norm,
                   .transport = named<config::Transport>("Sequential: transport", options.transport,
                                                         {"auto", "host", "peer", "nccl"}),
                   .context = named<config::ContextSharing>("Sequential: context", options.context,
                                                            {"auto", "shared", "per_device"}),
                   .timeout = options.timeout}};
}

base::Log log_of(const ModelOptions& options) {
  if (!options.log) return {};
  return {[sink = options.log](base::Severity severity, std::string_view message) {
    sink(severity == base::Severity::warning ? Severity::warning : Severity::notice, message);
  }};
}

config::LossSpec loss_spec(const Loss& loss) {
  using enum config::LossType;
  config::LossSpec spec{std::holds_alternative<L1>(loss) ? l1 : mse};
  if (const auto* word = std::get_if<std::string>(&loss)) {
    spec.type = named<config::LossType>("compile: the loss", *word, config::loss_names());
  } else if (const auto* classes = std::get_if<CrossEntropy>(&loss)) {
    spec = {.label_smoothing = classes->label_smoothing,
            .class_weights = classes->class_weights,
            .balanced = classes->balanced,
            .ignore_index = classes->ignore_index,
            .dice = classes->dice,
            .focal_gamma = classes->focal_gamma};
  } else if (const auto* binary = std::get_if<BinaryCrossEntropy>(&loss)) {
    spec = {.type = binary_cross_entropy,
            .pos_weight = binary->pos_weight,
            .ignore_index = binary->ignore_index,
            .dice = binary->dice,
            .focal_gamma = binary->focal_gamma};
  } else if (const auto* robust = std::get_if<Huber>(&loss)) {
    spec = {.type = huber, .delta = robust->delta};
  } else if (const auto* custom = std::get_if<CustomLoss>(&loss)) {
    base::require(!custom->source.empty(), "compile: the custom loss has no source");
    spec = {.type = named<config::LossType>("compile: measured_as", custom->measured_as, config::loss_names()),
            .source = custom->source};
  }
  require_between("compile: label_smoothing", spec.label_smoothing, 0, 1);
  for (const double weight : spec.class_weights) require_between("compile: each of class_weights", weight, 0, 1e9);
  for (const double weight : spec.pos_weight) require_between("compile: each of pos_weight", weight, 0, 1e9);
  require_between("compile: dice", spec.dice, 0, 1e9);
  require_between("compile: focal_gamma", spec.focal_gamma, 0, 100);
  require_positive("compile: delta", spec.delta);
  base::require(!spec.balanced || spec.class_weights.empty(), "compile: give class_weights or balanced, not both");
  return spec;
}

config::NormalizeSpec normalize_spec(const std::vector<double>& mean, const std::vector<double>& deviation) {
  for (const double value : mean) require_range(true, "normalize: a mean", "finite", value);
  for (const double value : deviation) require_positive("normalize: a deviation", value);
  return {mean, deviation};
}

void check_normalize(const config::NormalizeSpec& spec, base::ImageShape input) {
  for (const size_t count : {spec.mean.size(), spec.std.size()}) {
    if (count <= 1 || count == static_cast<size_t>(input.channels)) continue;
    throw base::InputError(fmt::format(
        "normalize: {} values do not suit {} channels; give one, or one for each channel", count, input.channels));
  }
}

config::Experiment with_fit_options(config::Experiment experiment, const FitOptions& options) {
  require_at_least("fit: epochs", options.epochs, 1);
  require_at_least("fit: batch_size", options.batch_size, 1);
  require_at_least("fit: patience", options.patience.value_or(1), 1);
  config::TrainSpec& train = experiment.train;
  train.monitor = named<config::Monitor>("fit: monitor", options.monitor, config::monitor_field(train.monitor).choices);
  base::require(!options.patience || options.validation || options.monitor != "auto",
                "fit: patience needs validation samples");
  experiment.train.epochs = options.epochs;
  experiment.train.batch_size = options.batch_size;
  experiment.train.patience = options.patience;
  config::require_validation_for_monitor(train, static_cast<bool>(options.validation));
  experiment.schedule = schedule_spec(options.schedule, experiment.optimizer.lr);
  experiment.data.shuffle = options.shuffle;
  config::Sampling& sampling = experiment.data.sampling;
  sampling = named<config::Sampling>("fit: sampling", options.sampling, config::sampling_field(sampling).choices);
  experiment.data.augment = augment_specs(options.augment);
  return experiment;
}

}  // namespace convoy
