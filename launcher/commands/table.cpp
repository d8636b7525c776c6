#include "launcher/commands/table.hpp"

namespace convoy::launcher {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  return commands;
}

}  // namespace convoy::launcher
