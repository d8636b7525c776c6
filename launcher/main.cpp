#include "launcher/command_line.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"

int main(int argc, char** argv) {
  using namespace convoy::launcher;
  try {
    const auto invocation = parse_command_line(all_commands(), {argv + 1, argv + argc});
    return static_cast<int>(invocation ? invocation->command.run(invocation->arguments) : ExitStatus::done);
  } catch (const std::exception& error) {
    print_error(error.what());
    return static_cast<int>(status_of(error));
  }
}
