#include "launcher/commands/table.hpp"

namespace convoy::launcher {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  commands.push_back(export_command());
  commands.push_back(schema_command());
  return commands;
}

}  // namespace convoy::launcher
