#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/config/experiment.hpp"

namespace convoy::launcher {

struct Point {
  double x = 0, y = 0;
};

struct Confusion {
  struct Cell {
    size_t actual = 0, predicted = 0;
    int64_t count = 0;
  };
  int epoch = 0;
  std::vector<std::string> classes;
  std::vector<Cell> cells;
};

// What a report shows of one run folder, finished or not.
struct RunData {
  std::string name;
  std::map<std::string, std::vector<Point>> step_values, epoch_values;  // by field of metrics.jsonl; x is the step
  double steps_per_epoch = 0;                                           // 0 before the first epoch has ended
  Confusion confusion;
  config::Settings settings;
  std::string overlays;  // a PNG, under segmentation
  std::string mistakes;  // a PNG, under classification
  std::string ending;    // "finished", or why it is not
};

// Throws base::InputError.
RunData read_run(const std::filesystem::path& folder);

// The folder itself if it is a run's, and else the runs below it, sorted. Throws base::InputError if there are none.
std::vector<std::filesystem::path> find_runs(const std::filesystem::path& folder);

}  // namespace convoy::launcher
