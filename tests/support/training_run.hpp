#pragma once

#include "core/base/named_tensors.hpp"
#include "tests/support/program.hpp"

namespace convoy::testing {

struct Layout {
  int ranks = 1;  // one runs without mpirun
  int split = 1;
};

// The numbers in a row of metrics.jsonl.
struct MetricRow {
  std::string kind;
  std::map<std::string, double> values;

  bool operator==(const MetricRow&) const = default;
};

// Passes over a last line that is still being written.
std::vector<MetricRow> read_metric_rows(const std::filesystem::path& path);

// `convoy train` on one config, with a run folder of its own.
class TrainingRun {
 public:
  // `settings` are KEY=VALUE, and hold for every start.
  explicit TrainingRun(std::filesystem::path config, Arguments settings = {});

  Arguments command(const Arguments& settings = {}) const;
  Program start(Layout layout = {}, const Arguments& settings = {}, ProgramOptions options = {}) const;
  ProgramResult train(Layout layout = {}, const Arguments& settings = {}, const ProgramOptions& options = {}) const;

  std::filesystem::path folder() const { return scratch_ / "run"; }
  std::vector<MetricRow> rows() const { return read_metric_rows(folder() / "metrics.jsonl"); }
  base::NamedTensors model() const;

 private:
  std::filesystem::path config_;
  Arguments settings_;
  ScratchFolder scratch_;
};

}  // namespace convoy::testing
