#include "core/base/files.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/report/page.hpp"
#include "launcher/run/file_names.hpp"

namespace convoy::launcher {
namespace {

ExitStatus run_report(const Arguments& arguments) {
  const std::vector<std::string> folders = arguments.texts("RUN_DIR");
  std::vector<RunData> runs;
  for (const std::string& folder : folders) runs.push_back(read_run(folder));
  const std::filesystem::path page = std::filesystem::path(folders.front()) / run_files::report;
  base::write_atomically(page, report_page(runs));
  print_line("saved " + page.string());
  return ExitStatus::done;
}

}  // namespace

Command report_command() {
  return {"report",
          "Draw one or more runs in a self-contained report.html",
          "convoy report runs/fashion_cnn runs/fashion_resnet9",
          {{"RUN_DIR", "Run folders; the report is written to the first", Takes::many}},
          run_report};
}

}  // namespace convoy::launcher
