#include "launcher/commands/table.hpp"

namespace convoy::launcher {

std::vector<Command> all_commands() {
  return {
      train_command(),   bench_command(),  check_command(),     preview_command(), eval_command(),
      predict_command(), export_command(), gradcheck_command(), report_command(),  devices_command(),
      doctor_command(),  tune_command(),   schema_command(),
  };
}

}  // namespace convoy::launcher
