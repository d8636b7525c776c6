#pragma once

#include "launcher/command.hpp"

namespace convoy::launcher {

// Each is defined in the file of its name.
Command bench_command();
Command check_command();
Command devices_command();
Command doctor_command();
Command eval_command();
Command export_command();
Command gradcheck_command();
Command predict_command();
Command preview_command();
Command report_command();
Command schema_command();
Command train_command();
Command tune_command();

// In the order of `convoy --help`.
std::vector<Command> all_commands();

}  // namespace convoy::launcher
