#pragma once

// Results go to standard output. Notices, warnings, errors and the progress bar go to standard error.

#include <string>
#include <string_view>
#include <vector>

#include "core/base/log.hpp"

namespace convoy::launcher {

void print_line(std::string_view line);
void print_error(std::string_view message);
base::Log console_log();

// Whether a person is watching, so that a line may be redrawn in place.
bool has_live_terminal();

// Shows a line that the next call replaces, and that other output erases. Only for a live terminal.
void show_status(std::string_view line);

// A name from the user's files, with '?' for each control character, which would break a row or steer the terminal.
std::string printable(std::string name);

// Lines up the cells of `rows`, the first of which is the heading. `alignment` has an 'l' or an 'r' for each column.
std::string format_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

// As in "90.81%".
std::string format_percent(double share);

// As in "4:07" and "1:04:07".
std::string format_duration(double seconds);

}  // namespace convoy::launcher
