#include "launcher/report/run_data.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/config/scalars.hpp"
#include "launcher/run/file_names.hpp"
#include "launcher/run/record.hpp"

namespace convoy::launcher {
namespace {

void take_row(const nlohmann::json& row, RunData& run) {
  const std::string kind = row.at("kind");
  if (kind != "step" && kind != "epoch") return;
  const double step = row.at("step"), epoch = row.at("epoch");
  if (kind == "epoch" && epoch > 0) run.steps_per_epoch = step / epoch;
  auto& values = kind == "epoch" ? run.epoch_values : run.step_values;
  for (const auto& field : row.items()) {
    if (field.value().is_number()) values[field.key()].push_back({step, field.value()});
  }
}

void read_metric_rows(const std::filesystem::path& path, RunData& run) {
  const std::string text = base::read_file(path);
  size_t start = 0;
  for (int line = 1; start < text.size(); ++line) {
    const size_t end = std::min(text.find('\n', start), text.size());
    try {
      if (text.find_first_not_of(" \r", start) < end)
        take_row(nlohmann::json::parse(text.substr(start, end - start)), run);
    } catch (const nlohmann::json::exception&) {
      if (end == text.size()) return;  // still being written
      throw base::InputError(
          fmt::format("{}:{}: is not a row of metrics; mend or remove the line", path.string(), line));
    }
    start = end + 1;
  }
}

Confusion read_confusion(const std::filesystem::path& path) {
  const auto refuse = [&](const char* cause) {
    throw base::InputError(fmt::format("{}: {}; remove it to make a report without it", path.string(), cause));
  };
  Confusion confusion;
  try {
    const auto json = nlohmann::json::parse(base::read_file(path));
    if (json.at("version") != run_files::confusion_version) refuse("is from another version of Convoy");
    confusion = {json.at("epoch"), json.at("classes")};
    for (const auto& cell : json.at("cells")) confusion.cells.push_back({cell.at(0), cell.at(1), cell.at(2)});
  } catch (const nlohmann::json::exception&) {
    refuse("is damaged");
  }
  for (const Confusion::Cell& cell : confusion.cells) {
    if (std::max(cell.actual, cell.predicted) >= confusion.classes.size() || cell.count <= 0) refuse("is damaged");
  }
  return confusion;
}

bool is_run_folder(const std::filesystem::path& folder) {
  std::error_code unreadable;
  return std::filesystem::exists(folder / run_files::metrics, unreadable);
}

[[noreturn]] void refuse_folder(const std::filesystem::path& folder) {
  throw base::InputError(
      fmt::format("{}: has no {}; name a folder that 'convoy train' wrote, or one that holds such folders",
                  folder.string(), run_files::metrics));
}

std::string describe_ending(const std::filesystem::path& folder, const RunData& run) {
  if (!std::filesystem::exists(folder / run_files::final_model)) {
    return run.ending.empty() ? "still running, or killed" : run.ending;
  }
  const auto planned = run.settings.find("train.epochs"), patience = run.settings.find("train.early_stopping.patience");
  const auto epochs = run.epoch_values.find("epoch");
  if (planned == run.settings.end() || patience == run.settings.end() || epochs == run.epoch_values.end() ||
      config::parse_real(planned->second) <= epochs->second.back().y) {
    return "finished";
  }
  return fmt::format("stopped early by train.early_stopping (patience {})", patience->second);
}

}  // namespace

std::vector<std::filesystem::path> find_runs(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  constexpr int deepest = 3;  // so that a folder of data, named by mistake, is not searched through
  if (is_run_folder(folder)) return {folder};
  std::vector<fs::path> runs;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error), end;
       !error && entry != end; entry.increment(error)) {
    if (is_run_folder(*entry)) runs.push_back(*entry);
    if (entry.depth() + 1 == deepest) entry.disable_recursion_pending();
  }
  if (runs.empty()) refuse_folder(folder);
  std::ranges::sort(runs);
  return runs;
}

RunData read_run(const std::filesystem::path& folder) {
  if (!is_run_folder(folder)) refuse_folder(folder);
  RunData run{folder.string()};
  read_metric_rows(folder / run_files::metrics, run);
  if (std::filesystem::exists(folder / run_files::confusion))
    run.confusion = read_confusion(folder / run_files::confusion);
  if (std::filesystem::exists(folder / run_files::overlays))
    run.overlays = base::read_file(folder / run_files::overlays);
  if (std::filesystem::exists(folder / run_files::mistakes))
    run.mistakes = base::read_file(folder / run_files::mistakes);
  if (auto record = read_run_record(folder / run_files::record)) {
    run.settings = record->settled;
    run.settings.merge(record->asked);
    run.ending = record->ending;
  }
  run.ending = describe_ending(folder, run);
  return run;
}

}  // namespace convoy::launcher
