// Convoy 0.1.0 wrote all the results in files/, and they are never written again. Each folder there holds a config
// with its data, run/ as it was stopped after step 5, and in finished/ what 0.1.0 made of that run when it resumed it.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "core/base/files.hpp"
#include "core/formats/safetensors.hpp"
#include "tests/support/training_run.hpp"

namespace convoy::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

// Another device, or another kernel, adds in another order.
constexpr double tolerance = 1e-4;

fs::path released_files() { return source_folder() / "tests/released/files"; }

std::vector<nlohmann::json> json_lines(const std::string& text) {
  std::vector<nlohmann::json> rows;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) rows.push_back(nlohmann::json::parse(line));
  return rows;
}

class Released : public ::testing::TestWithParam<std::string> {
 protected:
  Released() { fs::copy(released_files() / GetParam(), folder.path(), fs::copy_options::recursive); }

  ProgramResult run(const Arguments& words) const { return run_convoy(words, {.folder = folder.path()}); }

  void keep_only_checkpoints() const {
    fs::rename(folder / "run", folder / "whole");
    fs::create_directory(folder / "run");
    fs::copy(folder / "whole/checkpoints", folder / "run/checkpoints");
  }

  void expect_released_model() const {
    const base::NamedTensors tensors = formats::read_safetensors(folder / "run/model.safetensors").tensors;
    const base::NamedTensors expected = formats::read_safetensors(folder / "finished/model.safetensors").tensors;
    ASSERT_EQ(tensors.size(), expected.size());
    for (const auto& [name, tensor] : expected) {
      EXPECT_THAT(tensors.at(name).values, ::testing::Pointwise(::testing::FloatNear(tolerance), tensor.values))
          << name;
    }
  }

  ScratchFolder folder;
};

TEST_P(Released, AModelPredictsTheSame) {
  const ProgramResult result = run(
      {"predict", "finished/model.safetensors", GetParam() == "arrays" ? "val_images.npy" : "images/daisy", "--json"});
  ASSERT_EQ(result.status, 0) << result.err;
  const auto rows = json_lines(result.out);
  const auto expected = json_lines(base::read_file(folder / "finished/predictions.jsonl"));
  ASSERT_EQ(rows.size(), expected.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(rows[i].at("input"), expected[i].at("input"));
    EXPECT_EQ(rows[i].at("class"), expected[i].at("class"));
    const std::vector<double> outputs = rows[i].at("outputs"), wanted = expected[i].at("outputs");
    EXPECT_THAT(outputs, ::testing::Pointwise(::testing::DoubleNear(tolerance), wanted));
  }
}

TEST_P(Released, ACheckpointServesAsAModel) {
  const std::set<fs::path> checkpoints(fs::directory_iterator(folder / "run/checkpoints"), {});
  const ProgramResult result = run({"eval", *checkpoints.begin(), "config.yaml", "--json"});
  ASSERT_EQ(result.status, 0) << result.err;
  const auto rows = json_lines(base::read_file(folder / "run/metrics.jsonl"));
  const auto epoch = std::ranges::find_if(rows, [](const nlohmann::json& row) { return row.at("kind") == "epoch"; });
  EXPECT_NEAR(nlohmann::json::parse(result.out).at("loss"), epoch->at("val_loss"), tolerance);
}

TEST_P(Released, ARunResumesToTheSameResult) {
  const ProgramResult result = run({"train", "config.yaml"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("after step 5"));
  expect_released_model();

  const std::vector<MetricRow> rows = read_metric_rows(folder / "run/metrics.jsonl");
  const std::vector<MetricRow> expected = read_metric_rows(folder / "finished/metrics.jsonl");
  ASSERT_EQ(rows.size(), expected.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (const auto& [field, value] : expected[i].values) {
      ASSERT_TRUE(rows[i].values.contains(field)) << field;
      if (field.find("second") != std::string::npos) continue;
      EXPECT_NEAR(rows[i].values.at(field), value, tolerance) << field << " in row " << i;
    }
  }
}

TEST_P(Released, CheckpointsAloneResumeToTheSameResult) {
  keep_only_checkpoints();
  const ProgramResult result = run({"train", "config.yaml"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("after step 5"));
  expect_released_model();
}

TEST_P(Released, AnotherRunIsRefusedByKey) {
  const auto expect_refusals = [&] {
    for (const std::string change : {"optimizer.lr=0.5", "train.batch_size=7", "data.shuffle=false"}) {
      const ProgramResult result = run({"train", "config.yaml", "--set", change});
      EXPECT_EQ(result.status, 2) << change;
      EXPECT_THAT(result.err, HasSubstr(change.substr(0, change.find('='))));
    }
  };
  expect_refusals();
  keep_only_checkpoints();
  expect_refusals();
}

INSTANTIATE_TEST_SUITE_P(Files, Released, ::testing::Values("arrays", "photos"),
                         [](const auto& info) { return info.param; });

TEST(ReleasedProgram, PrintsTheSameFigures) {
  const ScratchFolder folder;
  const Arguments command{build_folder() / "tests/released/released_program",
                          released_files() / "photos/finished/model.safetensors"};
  const ProgramResult result = Program(command, {.folder = folder.path()}).wait();
  ASSERT_EQ(result.status, 0) << result.err;
  std::istringstream printed(result.out), released(base::read_file(released_files() / "program_output.txt"));
  std::string name, expected_name;
  for (double value = 0, expected = 0; released >> expected_name >> expected;) {
    ASSERT_TRUE(printed >> name >> value) << "it ends before " << expected_name;
    ASSERT_EQ(name, expected_name);
    EXPECT_NEAR(value, expected, tolerance * (1 + std::abs(expected))) << name;
  }
  EXPECT_EQ(name, "wrong_shape_is_refused");
}

}  // namespace
}  // namespace convoy::testing
