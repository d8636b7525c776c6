#include "tests/support/training_run.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "core/formats/safetensors.hpp"

namespace convoy::testing {

std::vector<MetricRow> read_metric_rows(const std::filesystem::path& path) {
  std::vector<MetricRow> rows;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line) && !file.eof();) {
    const nlohmann::json members = nlohmann::json::parse(line).flatten();
    MetricRow& row = rows.emplace_back(MetricRow{members.at("/kind").get<std::string>()});
    for (const auto& member : members.items()) {
      if (member.value().is_number()) row.values[member.key().substr(1)] = member.value().get<double>();
    }
  }
  return rows;
}

TrainingRun::TrainingRun(std::filesystem::path config, Arguments settings)
    : config_(std::move(config)), settings_(std::move(settings)) {}

Arguments TrainingRun::command(const Arguments& settings) const {
  Arguments words = convoy_command({"train", config_, "--output", folder()});
  for (const std::string& setting : settings_ + settings) words.insert(words.end(), {"--set", setting});
  return words;
}

Program TrainingRun::start(Layout layout, const Arguments& settings, ProgramOptions options) const {
  if (layout.ranks > 1) options.ranks = layout.ranks;
  return Program(command(settings + Arguments{"parallel.split=" + std::to_string(layout.split)}), options);
}

ProgramResult TrainingRun::train(Layout layout, const Arguments& settings, const ProgramOptions& options) const {
  return start(layout, settings, options).wait();
}

base::NamedTensors TrainingRun::model() const {
  return formats::read_safetensors(folder() / "model.safetensors").tensors;
}

}  // namespace convoy::testing
