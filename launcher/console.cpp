#include "launcher/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "core/base/text.hpp"

namespace convoy::launcher {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";
constexpr int red = 31, yellow = 33, cyan = 36;

std::mutex console_mutex;
bool status_is_shown = false;

std::string_view environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void write_now(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

void write_line(std::FILE* stream, std::string_view line) {
  const std::lock_guard lock(console_mutex);
  if (status_is_shown) write_now(stderr, erase_line);
  status_is_shown = false;
  write_now(stream, std::string(line) + '\n');
}

void write_labelled(std::string_view label, int colour, std::string_view message) {
  const bool coloured = has_live_terminal() && environment_text("NO_COLOR").empty();
  write_line(stderr, coloured ? fmt::format("\x1b[1;{}m{}:\x1b[0m {}", colour, label, message)
                              : fmt::format("{}: {}", label, message));
}

size_t count_code_points(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void print_line(std::string_view line) { write_line(stdout, line); }

void print_error(std::string_view message) { write_labelled("error", red, message); }

base::Log console_log() {
  return {[](base::Severity severity, std::string_view message) {
    const bool warning = severity == base::Severity::warning;
    write_labelled(warning ? "warning" : "note", warning ? yellow : cyan, message);
  }};
}

// mpirun gives a rank a terminal for standard output even when the job is redirected, so ask standard error.
bool has_live_terminal() { return isatty(STDERR_FILENO) == 1 && environment_text("TERM") != "dumb"; }

void show_status(std::string_view line) {
  winsize size{};
  const bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  const std::lock_guard lock(console_mutex);
  // A line that wrapped could not be erased.
  write_now(stderr, fmt::format("{}{}", erase_line, line.substr(0, (sized ? size.ws_col : 80) - 1)));
  status_is_shown = !line.empty();
}

std::string printable(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  return name;
}

std::string format_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), count_code_points(row[i]));
  }
  std::vector<std::string> lines;
  for (const auto& row : rows) {
    std::vector<std::string> cells;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - count_code_points(row[i]), ' ');
      cells.push_back(printable(alignment[i] == 'r' ? padding + row[i] : row[i] + padding));
    }
    const std::string line = base::join(cells, "  ");
    lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return base::join(lines, "\n");
}

std::string format_percent(double share) { return fmt::format("{:.2f}%", 100 * share); }

std::string format_duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace convoy::launcher
