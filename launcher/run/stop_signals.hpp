#pragma once

namespace convoy::launcher {

// From here on SIGTERM, SIGINT and SIGUSR2 only ask for a stop, and neither a closed pipe nor a limit on file size
// ends the process. Call it before any other thread starts.
void catch_stop_signals();

bool stop_was_signalled();

}  // namespace convoy::launcher
