#include "core/base/files.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/report/page.hpp"
#include "launcher/run/file_names.hpp"

namespace convoy::launcher {
namespace {

ExitStatus run_report(const Arguments& arguments) {
  const std::vector<std::string> folders = arguments.texts("RUN_DIR");
  std::filesystem::path page = std::filesystem::path(folders.front()) / run_files::report;
  if (arguments.has("--output")) {
    page = arguments.text("--output");
    if (std::error_code absent; is_directory(page, absent)) page /= run_files::report;
    check_file_to_write(page, ".html");
  }
  std::vector<RunData> runs;
  for (const std::string& folder : folders) {
    for (const std::filesystem::path& run : find_runs(folder)) runs.push_back(read_run(run));
  }
  print_line(format_table(summary_rows(runs), "lrrrrrrrl"));
  base::write_atomically(page, report_page(runs));
  print_line("saved " + page.string());
  return ExitStatus::done;
}

}  // namespace

Command report_command() {
  return {"report",
          "Compare runs in a table, and draw them in a self-contained report.html",
          "convoy report runs/fashion_cnn runs/fashion_resnet9",
          {{"RUN_DIR", "Run folders, or folders that hold them", Takes::many},
           {"--output", "The page to write; by default report.html in the first folder", Takes::one, "OUT.html"}},
          run_report};
}

}  // namespace convoy::launcher
