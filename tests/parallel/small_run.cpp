#include "tests/parallel/small_run.hpp"

#include "parallel/checkpoint/checkpoint_folder.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {
namespace {

std::vector<MetricRow> rows_without_times(const TrainingRun& run) {
  std::vector<MetricRow> rows = run.rows();
  for (MetricRow& row : rows) {
    std::erase_if(row.values, [](const auto& entry) {
      return entry.first.find("second") != std::string::npos || entry.first == "slowest_rank";
    });
  }
  return rows;
}

}  // namespace

TrainingRun small_run(const Arguments& settings) {
  return TrainingRun(source_folder() / "tests/parallel/files/small.yaml", settings);
}

void expect_same_as_unbroken(const TrainingRun& run) {
  static const TrainingRun unbroken = small_run();
  static const ProgramResult result = unbroken.train();
  ASSERT_THAT(result, Exits(0));
  expect_same_bits(run, unbroken);
}

void expect_same_bits(const TrainingRun& run, const TrainingRun& other) {
  EXPECT_TRUE(run.model() == other.model());
  const std::vector<MetricRow> rows = rows_without_times(run), expected = rows_without_times(other);
  ASSERT_EQ(rows.size(), expected.size());
  for (size_t i = 0; i < rows.size(); ++i) ASSERT_EQ(rows[i].values, expected[i].values);
}

Arguments endless() { return {"train.epochs=100000"}; }

bool wait_for_rows(Program& program, const TrainingRun& run, size_t rows) {
  return program.wait_until([&] { return run.rows().size() >= rows; });
}

std::vector<std::filesystem::path> checkpoints_of(const TrainingRun& run) {
  return parallel::list_checkpoints(run.folder() / "checkpoints");
}

Arguments two_ranks(const Arguments& first, const Arguments& second) {
  return mpirun_command() + Arguments{"-np", "1"} + first + Arguments{":", "-np", "1"} + second;
}

size_t count_of(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace convoy::testing
