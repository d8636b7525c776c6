#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "core/runtime/build_helpers.hpp"
#include "core/runtime/pocl_cache.hpp"
#include "launcher/command_line.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"
#include "parallel/setup/pocl_threads.hpp"

namespace convoy::launcher {
namespace {

// The first file to be opened would take a closed stream's number, and with it the console's text.
void plug_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) throw std::runtime_error("/dev/null is missing");
  }
}

ExitStatus run_command_line(const std::vector<std::string>& words) {
  std::optional<Invocation> invocation;
  try {
    invocation = parse_command_line(all_commands(), words);
  } catch (const base::InputError& error) {
    // Under a launcher every rank has made this mistake, and as a job they report it once.
    return run_as_rank([&](const Rank&) -> ExitStatus { throw error; });
  }
  return invocation ? invocation->command.run(invocation->arguments) : ExitStatus::done;
}

}  // namespace
}  // namespace convoy::launcher

int main(int argc, char** argv) {
  using namespace convoy::launcher;
  try {
    plug_closed_streams();
    convoy::runtime::serve_as_build_helper_if_asked();
    convoy::runtime::give_pocl_a_writable_cache();
    convoy::runtime::name_pocl_cache_on_crash();
    convoy::parallel::limit_pocl_threads();
    const ExitStatus status = run_command_line({argv + 1, argv + argc});
    if (std::ferror(stdout) != 0) throw std::runtime_error("standard output cannot be written; is its disk full?");
    return static_cast<int>(status);
  } catch (const std::exception& error) {
    print_error(error.what());
    return static_cast<int>(status_of(error));
  }
}
