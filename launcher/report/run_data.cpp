#include "launcher/report/run_data.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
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

}  // namespace

RunData read_run(const std::filesystem::path& folder) {
  if (std::error_code error; !std::filesystem::exists(folder / run_files::metrics, error)) {
    throw base::InputError(
        fmt::format("{}: has no {}; name a folder that 'convoy train' wrote", folder.string(), run_files::metrics));
  }
  RunData run{folder.string()};
  read_metric_rows(folder / run_files::metrics, run);
  if (std::filesystem::exists(folder / run_files::confusion))
    run.confusion = read_confusion(folder / run_files::confusion);
  if (std::filesystem::exists(folder / run_files::overlays))
    run.overlays = base::read_file(folder / run_files::overlays);
  if (auto record = read_run_record(folder / run_files::record)) {
    run.settings = record->settled;
    run.settings.merge(record->asked);
  }
  return run;
}

}  // namespace convoy::launcher
