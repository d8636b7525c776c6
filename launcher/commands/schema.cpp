#include "launcher/commands/table.hpp"
#include "launcher/config/settings.hpp"
#include "launcher/console.hpp"
#include "launcher/json.hpp"

namespace convoy::launcher {

Command schema_command() {
  return {"schema",
          "Print the JSON Schema of config files, for an editor's completion",
          "convoy schema > convoy.schema.json",
          {},
          [](const Arguments&) {
            print_line(indent_json(config_schema()));
            return ExitStatus::done;
          }};
}

}  // namespace convoy::launcher
