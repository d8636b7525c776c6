// Version 1 keeps these in the safetensors metadata, each as JSON text:
//   convoy_format  1
//   layers         [{"type", "name", "options": {...}, "lists": [{"name", "layers"}]}], less empty fields
//   input          [channels, height, width]
//   loss           "cross_entropy" or "mse"
//   class_names    [...]
//   preprocessing  {"mean": [...], "std": [...], "resize": n}; the last is optional
//   pixel_range    [least, greatest]; optional
//   ignore_index   n; optional
//
// Version 2 adds a layer's "from", the preprocessing's "background": [r, g, b], and the losses "binary_cross_entropy",
// "l1" and "huber", the last with its `huber_delta`. It also adds an imported model's `graph`, in place of layers: see
// graph_json.cpp. A model that needs none of that is written as version 1.

#include "core/formats/model_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/formats/checkpoint_names.hpp"
#include "core/formats/graph_json.hpp"
#include "core/formats/safetensors.hpp"

namespace convoy::formats {
namespace {

constexpr int64_t model_version = 2;
constexpr const char* version_key = "convoy_format";

// Thrown by the readers of one metadata entry, whose caller knows the entry's name.
struct Malformed {};

void require(bool condition) {
  if (!condition) throw Malformed{};
}

int positive_int(const Json& json) {
  require(json.is_number_unsigned() && json >= 1 && json.get<uint64_t>() <= std::numeric_limits<int>::max());
  return json.get<int>();
}

Json layers_to_json(const std::vector<config::LayerSpec>& layers) {
  Json list = Json::array();
  for (const config::LayerSpec& layer : layers) {
    Json entry{{"type", layer.type}};
    if (!layer.name.empty()) entry["name"] = layer.name;
    if (!layer.from.empty()) entry["from"] = layer.from;
    for (const auto& [name, value] : layer.options) {
      entry["options"][name] = std::visit([](const auto& held) { return Json(held); }, value);
    }
    for (const auto& [name, nested] : layer.lists) {
      entry["lists"].push_back({{"name", name}, {"layers", layers_to_json(nested)}});
    }
    list.push_back(std::move(entry));
  }
  return list;
}

config::OptionValue option_from_json(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  require(std::all_of(json.begin(), json.end(), [](const Json& size) { return size.is_number_integer(); }));
  return json.get<std::vector<int64_t>>();
}

std::vector<config::LayerSpec> layers_from_json(const Json& list, const std::string& origin) {
  require(list.is_array());
  std::vector<config::LayerSpec> layers;
  for (const Json& entry : list) {
    config::LayerSpec layer{.type = entry.at("type").get<std::string>(),
                            .name = entry.value("name", ""),
                            .from = entry.value("from", std::vector<std::string>{}),
                            .origin = fmt::format("{}[{}]", origin, layers.size())};
    for (const auto& [name, value] : entry.value("options", Json::object_t{}))
      layer.options[name] = option_from_json(value);
    for (const Json& nested : entry.value("lists", Json::array_t{})) {
      const auto name = nested.at("name").get<std::string>();
      layer.lists.emplace_back(name, layers_from_json(nested.at("layers"), layer.origin + "." + name));
    }
    layers.push_back(std::move(layer));
  }
  return layers;
}

void read_preprocessing(const Json& json, ModelFile& model) {
  model.normalize = {json.at("mean").get<std::vector<double>>(), json.at("std").get<std::vector<double>>()};
  for (const auto* values : {&model.normalize.mean, &model.normalize.std}) {
    require(values->size() <= 1 || values->size() == static_cast<size_t>(model.input.channels));
  }
  require(std::ranges::all_of(model.normalize.std, [](double deviation) { return deviation > 0; }));
  if (json.contains("resize")) model.resize = positive_int(json["resize"]);
  if (!json.contains("background")) return;
  model.background = json["background"].get<config::Rgb>();
  require(std::ranges::all_of(*model.background, [](int value) { return value >= 0 && value <= 255; }));
}

std::shared_ptr<const layers::OnnxGraph> read_graph(const Json& json, const base::NamedTensors& tensors,
                                                    const std::filesystem::path& path) {
  try {
    auto graph = std::make_shared<layers::OnnxGraph>(graph_from_json(json, tensors));
    graph->origin = path.string();
    return graph;
  } catch (const base::InputError&) {
    throw Malformed{};
  }
}

template <typename Reader>
void read_entry(const std::filesystem::path& path, const Safetensors& contents, const std::string& key, Reader read) {
  const std::string what = fmt::format("{}: its metadata entry '{}'", path.string(), key);
  const auto found = contents.metadata.find(key);
  if (found == contents.metadata.end()) throw base::InputError(what + " is missing; the file is damaged");
  const std::string malformed = what + " is malformed; the file is damaged";
  try {
    read(parse_json(found->second, what));
  } catch (const Json::exception&) {
    throw base::InputError(malformed);
  } catch (const Malformed&) {
    throw base::InputError(malformed);
  }
}

void check_version(const std::filesystem::path& path, const Safetensors& contents) {
  if (is_checkpoint(contents) && !describes_a_model(contents)) {
    throw base::InputError(fmt::format(
        "{}: it is a checkpoint, not a model, and too old to hold its layers; use the run's final or best model",
        path.string()));
  }
  if (!describes_a_model(contents)) {
    throw base::InputError(
        fmt::format("{}: it holds weights but no Convoy model; name it as model.weights in a config that gives its "
                    "layers or preset",
                    path.string()));
  }
  read_entry(path, contents, version_key, [&](const Json& json) {
    if (positive_int(json) <= model_version) return;
    throw base::InputError(fmt::format(
        "{}: it has model format version {}, from a newer Convoy; this one reads up to version {}, so upgrade it",
        path.string(), json.get<int>(), model_version));
  });
}

bool is_chain(const std::vector<config::LayerSpec>& layers) {
  return std::ranges::all_of(layers, [](const config::LayerSpec& layer) {
    return layer.from.empty() &&
           std::ranges::all_of(layer.lists, [](const auto& list) { return is_chain(list.second); });
  });
}

// A reader of version 1 skips the fields that it does not know, and would then give wrong results.
bool fits_version_1(const ModelFile& model) {
  const bool old_loss = model.loss == config::LossType::cross_entropy || model.loss == config::LossType::mse;
  return old_loss && !model.imported && !model.background && is_chain(model.layers);
}

}  // namespace

std::map<std::string, std::string> model_metadata(const ModelFile& model) {
  Json preprocessing{{"mean", model.normalize.mean}, {"std", model.normalize.std}};
  if (model.resize) preprocessing["resize"] = *model.resize;
  if (model.background) preprocessing["background"] = *model.background;
  return {{version_key, std::to_string(fits_version_1(model) ? 1 : model_version)},
          {"layers", json_text(layers_to_json(model.layers))},
          {"input", json_text({model.input.channels, model.input.height, model.input.width})},
          {"loss", json_text(name_of(model.loss))},
          {"class_names", json_text(model.class_names)},
          {"preprocessing", json_text(preprocessing)}};
}

bool describes_a_model(const Safetensors& contents) { return contents.metadata.contains(version_key); }

ModelFile read_model(const std::filesystem::path& path) { return model_of(read_safetensors(path), path); }

ModelFile model_of(Safetensors contents, const std::filesystem::path& path) {
  check_version(path, contents);
  ModelFile model{.tensors = is_checkpoint(contents) ? take_with_prefix(contents.tensors, checkpoint_weights)
                                                     : std::move(contents.tensors)};
  const auto required = [&](const char* key, const auto& read) { read_entry(path, contents, key, read); };
  const auto optional = [&](const char* key, const auto& read) {
    if (contents.metadata.contains(key)) required(key, read);
  };
  required("layers", [&](const Json& json) { model.layers = layers_from_json(json, path.string() + ": layers"); });
  optional("graph", [&](const Json& json) { model.imported = read_graph(json, model.tensors, path); });
  required("input", [&](const Json& json) {
    require(json.size() == 3);
    model.input = {positive_int(json.at(0)), positive_int(json.at(1)), positive_int(json.at(2))};
  });
  required("loss", [&](const Json& json) {
    const std::vector<std::string> names = config::loss_names();
    const auto found = std::ranges::find(names, json.get<std::string>());
    require(found != names.end());
    model.loss = static_cast<config::LossType>(found - names.begin());
  });
  optional("ignore_index", [&](const Json& json) {
    require(json.is_number_integer());
    model.ignore_index = json.get<int>();
  });
  if (model.loss == config::LossType::huber)
    required("huber_delta", [&](const Json& json) { require(json.get_to(model.huber_delta) > 0); });
  required("class_names", [&](const Json& json) { json.get_to(model.class_names); });
  required("preprocessing", [&](const Json& json) { read_preprocessing(json, model); });
  optional("pixel_range", [&](const Json& json) { json.get_to(model.pixel_range.emplace()); });
  return model;
}

std::map<std::string, std::string> stored_metadata(const ModelFile& model) {
  std::map<std::string, std::string> metadata = model_metadata(model);
  if (model.pixel_range) metadata["pixel_range"] = json_text(*model.pixel_range);
  if (model.ignore_index) metadata["ignore_index"] = json_text(*model.ignore_index);
  if (model.loss == config::LossType::huber) metadata["huber_delta"] = json_text(model.huber_delta);
  if (model.imported) metadata["graph"] = json_text(graph_to_json(*model.imported, model.tensors));
  return metadata;
}

void write_model(const std::filesystem::path& path, const ModelFile& model) {
  Safetensors contents{model.tensors, stored_metadata(model)};
  contents.metadata["format"] = "pt";  // Hugging Face's loaders ask for it
  write_safetensors(path, contents);
}

void read_exported_metadata(ModelFile& model) {
  const Safetensors contents{.metadata = model.imported->metadata};
  if (!contents.metadata.contains("class_names") || !contents.metadata.contains("preprocessing")) return;
  const std::filesystem::path path = model.imported->origin;
  read_entry(path, contents, "class_names", [&](const Json& json) { json.get_to(model.class_names); });
  read_entry(path, contents, "preprocessing", [&](const Json& json) { read_preprocessing(json, model); });
  model.normalize = {};  // the graph does it
}

layers::Network network_of(const ModelFile& model, const std::string& label) {
  layers::Network network{model.layers, model.input, {}, model.imported};
  layers::check_weights(network, model.tensors, label);
  return network;
}

}  // namespace convoy::formats
