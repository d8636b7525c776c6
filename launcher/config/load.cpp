#include "launcher/config/load.hpp"

#include <fmt/core.h>

#include "core/config/conflicts.hpp"
#include "core/config/scalars.hpp"
#include "core/config/settings.hpp"
#include "core/config/yaml_writer.hpp"
#include "launcher/config/document.hpp"
#include "launcher/config/layer_keys.hpp"

namespace convoy::launcher {
namespace {

using config::Node;

// Of two keys that exclude each other, one that comes from --set or an extending file displaces the other.
void keep_one_of(Node* section, const std::string& first, const std::string& second) {
  if (section == nullptr) return;
  const Node *a = section->find(first), *b = section->find(second);
  const auto is_set = [](const Node* node) {
    return node != nullptr && !node->is(Node::Kind::null) && config::parse_real(node->text) != 0.0;
  };
  if (!is_set(a) || !is_set(b)) return;
  if (!a->overrides(*b) && !b->overrides(*a)) b->fail(fmt::format("cannot go with {}; keep one", a->path));
  const std::string& displaced = a->overrides(*b) ? second : first;
  std::erase_if(section->children, [&](const Node& child) { return child.key == displaced; });
}

// Each message starts with the key to blame.
void check_between_keys(const config::Experiment& experiment, Purpose purpose) {
  using base::require;
  const config::DataSpec& data = experiment.data;
  const bool has_train =
      data.format == config::DataFormat::synthetic || !data.train.images.empty() || !data.train.path.empty();
  require(has_train || (purpose == Purpose::evaluation && data.val), "data: 'train' is missing: the training samples");
  if (purpose == Purpose::evaluation) return;

  const config::ModelSpec& model = experiment.model;
  const bool is_ready_made = !model.preset.empty() || !model.onnx.empty();
  require(!model.layers.empty() || is_ready_made, "model: needs 'layers' or a 'preset', or an 'onnx' file");
  require(!model.classes || is_ready_made,
          "model.classes: is for a preset or an ONNX file; with layers, size the last one");
  require(!model.dropout || !model.preset.empty(), "model.dropout: is for a preset; with layers, add a dropout layer");
  require(!model.drop_path || !model.preset.empty(),
          "model.drop_path: is for a preset; with layers, add drop_path layers");
  config::check_optimizer(experiment.optimizer);
  config::check_schedule(experiment.schedule, experiment.optimizer.lr);
  require(experiment.schedule.type != config::ScheduleType::step || !experiment.schedule.milestones.empty(),
          "schedule.type: step needs 'milestones', the epochs after which the rate drops");
  config::require_validation_for_monitor(experiment.train, data.val || data.val_split > 0);
  config::refuse_conflicts(experiment.train, experiment.parallel);
}

bool starts_with_word(std::string_view message, std::string_view word, std::string_view endings) {
  return message.starts_with(word) && message.find_first_of(endings, word.size()) == word.size();
}

// The deepest node whose key starts the message.
const Node* find_by_key(const Node& node, std::string_view message) {
  for (const Node& child : node.children) {
    if (starts_with_word(message, child.path, ".[: ")) return find_by_key(child, message);
  }
  return &node;
}

const Node* find_by_path(const Node& node, std::string_view message) {
  if (node.is(Node::Kind::scalar) && config::role_of(node.path) == config::Role::location) {
    return !node.text.empty() && starts_with_word(message, read_path(node), ":") ? &node : nullptr;
  }
  for (const Node& child : node.children) {
    if (const Node* found = find_by_path(child, message)) return found;
  }
  return nullptr;
}

}  // namespace

std::vector<Option> config_options(std::vector<Option> more) {
  more.insert(more.begin(), {{"CONFIG", "A YAML file"},
                             {"--set", "Override a key with a YAML value; repeatable", Takes::many, "KEY=VALUE"},
                             {"--output", "The run folder; sets the key output", Takes::one, "DIR"}});
  return more;
}

ConfigFile::ConfigFile(const std::filesystem::path& path, const std::vector<std::string>& assignments, Purpose purpose)
    : root_(read_document(path, assignments)) {
  keep_one_of(root_.find("model"), "layers", "preset");
  for (const char* other : {"layers", "preset"}) keep_one_of(root_.find("model"), other, "onnx");
  keep_one_of(root_.find("data"), "val", "val_split");
  config::experiment_field(experiment, layer_catalog()).read(root_);
  if (experiment.output.empty()) experiment.output = ("runs" / path.stem()).string();
  if (experiment.output.starts_with("~/")) experiment.output = read_path(*root_.find("output"));
  blaming([&] { check_between_keys(experiment, purpose); });
}

ConfigFile::ConfigFile(const Arguments& arguments, Purpose purpose)
    : ConfigFile(arguments.text("CONFIG"), arguments.texts("--set"), purpose) {
  if (arguments.has("--output")) experiment.output = arguments.text("--output");
  if (experiment.output.empty()) throw base::InputError("--output: needs a folder's name");
}

std::string ConfigFile::locate(const std::string& message) const {
  if (starts_with_word(message, root_.source->name, ":")) return message;
  if (const Node* node = find_by_path(root_, message)) return fmt::format("{}: {}", node->origin(), message);
  if (const Node* node = find_by_key(root_, message); node != &root_)
    return fmt::format("{}: {}", node->place(), message);
  const bool names_absent_section = starts_with_word(message, "model", ":");
  return names_absent_section ? fmt::format("{}: {}", root_.source->name, message) : message;
}

std::string experiment_yaml(config::Experiment experiment) {
  return config::write_yaml(config::experiment_field(experiment, layer_catalog()).write());
}

}  // namespace convoy::launcher
