#include "core/config/keys.hpp"

#include "core/config/scalars.hpp"

namespace convoy::config {
namespace {

Field integer_list_field(std::vector<int>& values) {
  const auto item = [](int& value) { return integer_field(value, not_negative); };
  return list_of(values, item, 0, true);
}

Field model_field(ModelSpec& model, const LayerCatalog& catalog) {
  const Field layers = catalog.layer_list ? catalog.layer_list(model.layers) : Field{.write = [] { return Node{}; }};
  Field preset = choice_field(model.preset, catalog.presets);
  preset.may_be_null = true;
  return section_field({
      {"layers", "the layers, in order", layers},
      {"preset", "a well-known network, in place of layers", preset},
      {"onnx", "an ONNX file, in place of layers", path_field(model.onnx), Role::location},
      {"classes", "the outputs of a preset or an ONNX file, if not the data's classes",
       optional_integer(model.classes, positive)},
      {"weights", "a safetensors file to start from", path_field(model.weights), Role::location},
      {"freeze", "names or globs of tensors that are not trained", list_of(model.freeze, text_field, 0, true)},
      {"dropout", "a preset's dropout rate, before its last layer", optional_real(model.dropout, fraction)},
      {"drop_path", "a preset's drop-path rate, in its last residual block", optional_real(model.drop_path, fraction)},
  });
}

Field weights_field(std::vector<double>& weights) {
  const auto item = [](double& weight) { return real_field(weight, {.high = 1e9}); };
  return list_of(weights, item, 0, true);
}

Field class_weights_field(LossSpec& loss) {
  const Field balanced =
      through<std::string>([](std::string& word) { return choice_field(word, {"balanced"}); },
                           [&loss] { return loss.balanced ? std::optional<std::string>("balanced") : std::nullopt; },
                           [&loss](const std::string&) { loss.balanced = true; });
  Field field = single_or_list(balanced, weights_field(loss.class_weights));
  field.write = [&loss, balanced, write = field.write] { return loss.balanced ? balanced.write() : write(); };
  field.may_be_null = true;
  return field;
}

// A weight of 0 is written as unset, as the runs that began without this term have it.
Field dice_field(double& weight) {
  Field field = through<double>([](double& value) { return real_field(value, {.high = 1e9}); },
                                [&weight] { return weight > 0 ? std::optional(weight) : std::nullopt; },
                                [&weight](double value) { weight = value; });
  field.may_be_null = true;
  return field;
}

std::vector<Key> loss_keys(LossSpec& loss) {
  const Key ignore_index{"ignore_index", "the label of samples or pixels that do not count",
                         optional_integer(loss.ignore_index, {.low = -1e6, .high = 1e6})};
  const Key dice{"dice", "weight of a Dice term, for masks", dice_field(loss.dice)};
  const Key focal{"focal_gamma", "above 0, the focal loss: easy samples count less",
                  real_field(loss.focal_gamma, {.high = 100})};
  switch (loss.type) {
    case LossType::cross_entropy:
      return {{"label_smoothing", "share of the target spread over all classes",
               real_field(loss.label_smoothing, {.high = 1})},
              {"class_weights", "a weight for each class, or balanced", class_weights_field(loss)},
              ignore_index,
              dice,
              focal};
    case LossType::binary_cross_entropy:
      return {
          {"pos_weight", "weight of the positive targets: one, or one for each output", weights_field(loss.pos_weight)},
          ignore_index,
          dice,
          focal};
    case LossType::huber:
      return {
          {"delta", "the error at which the loss turns from quadratic to linear", real_field(loss.delta, positive)}};
    default:
      return {};
  }
}

Field loss_field(LossSpec& loss) {
  return tagged_field(enum_field(loss.type, loss_names()), [&loss] { return loss_keys(loss); });
}

Field train_field(TrainSpec& train) {
  constexpr Role adjustable = Role::adjustable;
  return section_field({
      {"epochs", "passes over the training samples", integer_field(train.epochs, positive), adjustable},
      {"batch_size", "samples in a step, over all devices", integer_field(train.batch_size, positive)},
      {"micro_batch", "samples that a replica takes at once", optional_integer(train.micro_batch, positive)},
      {"precision", "auto is bf16 where every device has matrix units for it; fp16 scales the loss",
       enum_field(train.precision, {"auto", "fp32", "bf16", "fp16"})},
      {"recompute", "find activations again in the backward pass, to save memory", boolean_field(train.recompute),
       adjustable},
      {"conv_algorithm", "how convolutions are computed",
       enum_field(train.conv_algorithm, {"auto", "direct", "im2col", "implicit_gemm", "winograd"})},
      {"kernels", "portable is standard OpenCL C only", enum_field(train.kernels, {"auto", "portable"})},
      {"deterministic", "the same bits on any number of ranks and devices", boolean_field(train.deterministic)},
      {"ema", "decay of the weights' average, which is validated and saved", optional_real(train.ema, fraction)},
      {"early_stopping", "stop when validation no longer improves",
       section_field({{"patience", "epochs without a better result", optional_integer(train.patience, positive)}}),
       adjustable},
      {"monitor", "the epoch field that decides the best model and early stopping", monitor_field(train.monitor)},
      {"on_non_finite", "what a NaN or infinite step does", enum_field(train.on_non_finite, {"stop", "skip"}),
       adjustable},
      {"log_every", "steps between step rows", integer_field(train.log_every, positive), adjustable},
      {"checkpoint_every", "steps between checkpoints", optional_integer(train.checkpoint_every, positive), adjustable},
      {"stop_after_steps", "save and exit 75 at this step", optional_integer(train.stop_after_steps, positive),
       adjustable},
      {"time_limit", "save and exit 75 after this many seconds", optional_real(train.time_limit, positive), adjustable},
      {"trace", "write trace.json, in Chrome's trace format", boolean_field(train.trace), adjustable},
      {"debug", "name the first layer that produces a NaN; slow", boolean_field(train.debug), adjustable},
      {"log_norms", "each layer's gradient and activation norms in step rows", boolean_field(train.log_norms),
       adjustable},
  });
}

Field devices_field(ParallelSpec& parallel) {
  const Field numbers = then(integer_list_field(parallel.device_numbers), [&parallel](const Node& node) {
    if (parallel.device_numbers.empty()) node.fail("the list is empty; 'convoy devices' gives the numbers");
    parallel.devices = DeviceChoice::listed;
  });
  const Field kind = enum_field(parallel.devices, {"auto", "gpu", "cpu"});
  Field field = single_or_list(kind, numbers);
  field.read = [=](const Node& node) {
    if (parse_integer(node.text)) node.fail("device numbers go in a list, as in [" + node.text + "]");
    (node.is(Node::Kind::list) ? numbers : kind).read(node);
  };
  return field;
}

}  // namespace

Field parallel_field(ParallelSpec& parallel) {
  constexpr Role adjustable = Role::adjustable, placement = Role::placement;
  return section_field({
      {"devices", "a kind, or a list of numbers from 'convoy devices'", devices_field(parallel), placement},
      {"split", "each device counts as this many", integer_field(parallel.split, {.low = 1, .high = 1024}), placement},
      {"bucket_mb", "size of a gradient bucket", real_field(parallel.bucket_mb, {.high = 1e6, .low_open = true}),
       adjustable},
      {"transport", "the route of gradients between devices",
       enum_field(parallel.transport, {"auto", "host", "peer", "nccl"}), adjustable},
      {"context", "whether a rank's devices share an OpenCL context",
       enum_field(parallel.context, {"auto", "shared", "per_device"}), placement},
      {"compression", "gradients' type on the way", enum_field(parallel.compression, {"none", "bf16"})},
      {"overlap", "reduce gradients during backward", boolean_field(parallel.overlap), adjustable},
      {"sync_batch_norm", "normalise over the whole batch", boolean_field(parallel.sync_batch_norm)},
      {"balance", "faster devices take more micro-batches", boolean_field(parallel.balance), adjustable},
      {"pipeline_stages", "devices that a replica's layers are spread over",
       integer_field(parallel.pipeline_stages, positive), adjustable},
      {"timeout", "seconds without progress before a stalled rank is named",
       real_field(parallel.timeout, {.high = 1e9, .low_open = true}), adjustable},
  });
}

Field monitor_field(Monitor& monitor) {
  return enum_field(monitor, {"auto", "val_loss", "val_accuracy", "val_top5_accuracy", "val_balanced_accuracy",
                              "val_macro_f1", "val_miou", "val_map", "train_loss", "train_accuracy"});
}

Field experiment_field(Experiment& experiment, const LayerCatalog& catalog) {
  const Field seed = through<int64_t>([](int64_t& value) { return integer_field(value, not_negative); },
                                      [&experiment] { return static_cast<int64_t>(experiment.seed); },
                                      [&experiment](int64_t value) { experiment.seed = value; });
  return section_field({
      {"seed", "decides initial weights, order and augmentation", seed},
      {"output", "the run folder; the default is runs/<the config's name>", text_field(experiment.output),
       Role::location},
      {.name = "data", .help = "the samples to train on", .field = data_field(experiment.data), .required = true},
      {"model", "the network", model_field(experiment.model, catalog)},
      {"loss", "what training lowers", loss_field(experiment.loss)},
      {"optimizer", "how weights follow the gradient", optimizer_field(experiment.optimizer)},
      {"schedule", "the learning rate over time", schedule_field(experiment.schedule)},
      {"train", "the training loop", train_field(experiment.train)},
      {"parallel", "devices and communication", parallel_field(experiment.parallel)},
  });
}

}  // namespace convoy::config
