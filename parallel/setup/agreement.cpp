#include "parallel/setup/agreement.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/config/settings.hpp"
#include "core/layers/onnx_graph.hpp"
#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {
namespace {

std::string encode(const config::Settings& settings) {
  std::string bytes;
  for (const auto& [key, value] : settings) bytes += key + '\0' + value + '\0';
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

std::string digest_text(uint64_t digest) { return fmt::format("checksum {:016x}", digest); }

std::string layers_text(const std::vector<config::LayerSpec>& layers) {
  std::string text;
  for (const config::LayerSpec& layer : layers) {
    text += layer.type + " " + layer.name + "(";
    for (const auto& [name, option] : layer.options) {
      text += name + "=" + std::visit([](const auto& value) { return fmt::format("{}", value); }, option) + " ";
    }
    for (const std::string& name : layer.from) text += "from " + name + "\n";
    for (const auto& [name, list] : layer.lists) text += name + "=" + layers_text(list);
    text += ")";
  }
  return text;
}

std::string dataset_text(const std::shared_ptr<const data::Dataset>& dataset) {
  if (!dataset) return "unset";
  return fmt::format("{} samples with {}", dataset->info().samples, digest_text(dataset->info().fingerprint));
}

struct Difference {
  std::string key, first, second;
};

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

}  // namespace

void require_agreement(Communicator& communicator, const config::Settings& settings) {
  if (communicator.size() == 1) return;
  config::Settings mine = settings;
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

config::Settings job_settings(const config::Experiment& experiment, const layers::Network& network) {
  // A model from a file or from C++ is in the network alone.
  config::Settings settings = config::shared_settings(experiment, {});
  settings["data.shape"] = base::format_shape(network.input);
  settings["model.layers"] = digest_text(base::hash_bytes(layers_text(network.layers)));
  if (network.imported) settings["model.onnx"] = digest_text(layers::structure_hash(*network.imported));
  settings["model.freeze"] = fmt::format("{}", network.freeze);
  if (!experiment.loss.source.empty()) settings["loss.source"] = digest_text(base::hash_bytes(experiment.loss.source));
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
