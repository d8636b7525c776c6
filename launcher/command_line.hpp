#pragma once

#include "launcher/command.hpp"

namespace convoy::launcher {

struct Invocation {
  Command command;
  Arguments arguments;
};

// Nothing once it has printed help or the version. Throws base::InputError for bad usage.
std::optional<Invocation> parse_command_line(const std::vector<Command>& commands, std::vector<std::string> words);

}  // namespace convoy::launcher
