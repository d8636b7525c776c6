#include <cstdio>
#include <stdexcept>

#include "core/runtime/pocl_cache.hpp"
#include "launcher/command_line.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"

int main(int argc, char** argv) {
  using namespace convoy::launcher;
  try {
    convoy::runtime::give_pocl_a_writable_cache();
    const auto invocation = parse_command_line(all_commands(), {argv + 1, argv + argc});
    const ExitStatus status = invocation ? invocation->command.run(invocation->arguments) : ExitStatus::done;
    if (std::ferror(stdout) != 0) throw std::runtime_error("standard output cannot be written; is its disk full?");
    return static_cast<int>(status);
  } catch (const std::exception& error) {
    print_error(error.what());
    return static_cast<int>(status_of(error));
  }
}
