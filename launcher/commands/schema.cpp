#include "launcher/commands/table.hpp"
#include "launcher/config/layer_keys.hpp"
#include "launcher/console.hpp"
#include "launcher/json.hpp"

namespace convoy::launcher {
namespace {

Json config_schema() {
  config::Experiment experiment;
  config::LayerSpec layer;
  std::string extended;
  std::vector<config::Key> keys = config::experiment_field(experiment, layer_catalog()).keys;
  keys.push_back({"extends", "a config that this one builds on", config::path_field(extended)});
  nlohmann::json schema = config::section_field(keys).schema();
  schema["$schema"] = "http://json-schema.org/draft-07/schema#";
  schema["title"] = "Convoy config";
  schema["patternProperties"]["^x-"] = nlohmann::json::object();
  schema["definitions"][layer_definition] = layer_field(layer).schema();
  return schema;
}

}  // namespace

Command schema_command() {
  return {"schema",
          "Print the JSON Schema of config files, for an editor's completion",
          "convoy schema > convoy.schema.json",
          {},
          [](const Arguments&) {
            print_line(indented_json(config_schema()));
            return ExitStatus::done;
          }};
}

}  // namespace convoy::launcher
