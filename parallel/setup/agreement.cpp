#include "parallel/setup/agreement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {
namespace {

bool may_differ(const std::string& key) {
  const auto own = {"output", "data.train", "data.val", "model.weights", "parallel.devices", "parallel.split"};
  return std::any_of(own.begin(), own.end(),
                     [&](const std::string& name) { return key == name || key.starts_with(name + "."); });
}

std::string encode(const config::Settings& settings) {
  std::string bytes;
  for (const auto& [key, value] : settings) {
    if (!may_differ(key)) bytes += key + '\0' + value + '\0';
  }
  return bytes;
}

config::Settings decode(std::string_view bytes) {
  const auto take = [&] {
    std::string field(bytes.substr(0, bytes.find('\0')));
    bytes.remove_prefix(std::min(field.size() + 1, bytes.size()));
    return field;
  };
  config::Settings settings;
  while (!bytes.empty()) {
    const std::string key = take();
    settings[key] = take();
  }
  return settings;
}

// Checkpoints hold these texts, so the way that a value is written never changes.
template <typename T>
std::string setting_text(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return fmt::format("choice {}", static_cast<int>(value));
  } else if constexpr (requires { value.has_value(); }) {
    return value ? setting_text(*value) : "unset";
  } else if constexpr (requires { value.begin(); } && !std::is_same_v<T, std::string>) {
    std::vector<std::string> items;
    for (const auto& item : value) items.push_back(setting_text(item));
    return "[" + base::join(items, ", ") + "]";
  } else {
    return fmt::format("{}", value);
  }
}

template <typename... T>
std::string text_of(const T&... values) {
  return base::join({setting_text(values)...}, " ");
}

std::string digest_text(uint64_t digest) { return fmt::format("checksum {:016x}", digest); }

std::string layers_text(const std::vector<config::LayerSpec>& layers) {
  std::string text;
  for (const config::LayerSpec& layer : layers) {
    text += layer.type + " " + layer.name + "(";
    for (const auto& [name, option] : layer.options) {
      text += name + "=" + std::visit([](const auto& value) { return setting_text(value); }, option) + " ";
    }
    for (const std::string& name : layer.from) text += "from " + name + "\n";
    for (const auto& [name, list] : layer.lists) text += name + "=" + layers_text(list);
    text += ")";
  }
  return text;
}

std::string augment_text(const std::vector<config::AugmentSpec>& augment) {
  std::string text;
  for (const config::AugmentSpec& a : augment) {
    text += text_of(a.type, a.padding, a.scale, a.ratio, a.size, a.brightness, a.contrast, a.saturation, a.alpha) + ";";
  }
  return digest_text(base::hash_bytes(text));
}

std::string dataset_text(const std::shared_ptr<const data::Dataset>& dataset) {
  if (!dataset) return "unset";
  return fmt::format("{} samples with {}", dataset->info().samples, digest_text(dataset->info().fingerprint));
}

}  // namespace

void require_agreement(Communicator& communicator, const config::Settings& settings) {
  if (communicator.size() == 1) return;
  config::Settings mine = decode(encode(settings));
  mine["convoy's version"] = base::version();
  const auto difference = first_difference(decode(communicator.broadcast(encode(mine), 0)), mine);
  std::string complaint;
  if (difference) {
    complaint = fmt::format("the ranks differ in {}: {} on rank 0, but {} on {}; give every rank the same",
                            difference->key, difference->first, difference->second, name_rank(communicator.rank()));
  }
  for (const std::string& heard : communicator.gather_all(complaint)) {
    if (!heard.empty()) throw base::InputError(heard);
  }
}

std::optional<Difference> first_difference(const config::Settings& first, const config::Settings& second) {
  const auto value_in = [](const config::Settings& settings, const std::string& key) {
    const auto found = settings.find(key);
    return found == settings.end() ? "unset" : found->second;
  };
  config::Settings both = first;
  both.insert(second.begin(), second.end());
  for (const auto& entry : both) {
    Difference difference{entry.first, value_in(first, entry.first), value_in(second, entry.first)};
    if (difference.first != difference.second) return difference;
  }
  return std::nullopt;
}

config::Settings arithmetic_settings(const config::Experiment& experiment, const layers::Network& network) {
  const config::OptimizerSpec& optimizer = experiment.optimizer;
  const config::ScheduleSpec& schedule = experiment.schedule;
  return {{"seed", text_of(experiment.seed)},
          {"data.shape", text_of(network.input.channels, network.input.height, network.input.width)},
          {"data.shuffle", text_of(experiment.data.shuffle)},
          {"data.augment", augment_text(experiment.data.augment)},
          {"data.normalize", text_of(experiment.data.normalize.mean, experiment.data.normalize.std)},
          {"model.layers", digest_text(base::hash_bytes(layers_text(network.layers)))},
          {"model.freeze", text_of(network.freeze)},
          {"loss", text_of(experiment.loss.type, experiment.loss.label_smoothing)},
          {"optimizer.type", text_of(optimizer.type)},
          {"optimizer.lr", text_of(optimizer.lr)},
          {"optimizer.momentum", text_of(optimizer.momentum)},
          {"optimizer.nesterov", text_of(optimizer.nesterov)},
          {"optimizer.betas", text_of(optimizer.betas)},
          {"optimizer.eps", text_of(optimizer.eps)},
          {"optimizer.weight_decay", text_of(optimizer.weight_decay)},
          {"optimizer.decay_norm_and_bias", text_of(optimizer.decay_norm_and_bias)},
          {"optimizer.clip_norm", text_of(optimizer.clip_norm)},
          {"schedule", text_of(schedule.type, schedule.warmup_epochs, schedule.milestones, schedule.gamma)},
          {"train.batch_size", text_of(experiment.train.batch_size)},
          {"parallel.sync_batch_norm", text_of(experiment.parallel.sync_batch_norm)}};
}

config::Settings job_settings(const config::Experiment& experiment, const layers::Network& network) {
  const config::TrainSpec& train = experiment.train;
  const config::ParallelSpec& parallel = experiment.parallel;
  config::Settings settings = arithmetic_settings(experiment, network);
  settings.insert({{"train.epochs", text_of(train.epochs)},
                   {"train.micro_batch", text_of(train.micro_batch)},
                   {"train.precision", text_of(train.precision)},
                   {"train.deterministic", text_of(train.deterministic)},
                   {"train.early_stopping", text_of(train.patience)},
                   {"train.on_non_finite", text_of(train.on_non_finite)},
                   {"train.log_every", text_of(train.log_every)},
                   {"train.log_norms", text_of(train.log_norms)},
                   {"train.trace", text_of(train.trace)},
                   {"train.checkpoint_every", text_of(train.checkpoint_every)},
                   {"train.stop_after_steps", text_of(train.stop_after_steps)},
                   {"parallel.bucket_mb", text_of(parallel.bucket_mb)},
                   {"parallel.compression", text_of(parallel.compression)},
                   {"parallel.balance", text_of(parallel.balance)},
                   {"parallel.pipeline_stages", text_of(parallel.pipeline_stages)}});
  return settings;
}

config::Settings data_settings(const data::Splits& data) {
  return {{"the contents of data.train", dataset_text(data.train)},
          {"the contents of data.val", dataset_text(data.val)}};
}

uint64_t checksum(const base::NamedTensors& tensors, uint64_t seed) {
  for (const auto& [name, tensor] : tensors) {
    seed = base::hash_bytes(name, seed);
    seed = base::hash_bytes(as_text<int64_t>(tensor.shape), seed);
    seed = base::hash_bytes(as_text<float>(tensor.values), seed);
  }
  return seed;
}

}  // namespace convoy::parallel
