#pragma once

#include <gmock/gmock.h>

#include "tests/support/training_run.hpp"

namespace convoy::testing {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// Of files/small.yaml.
TrainingRun small_run(const Arguments& settings = {});

// The run has the bits of an unbroken one on one device, in its weights and in each row once.
void expect_same_as_unbroken(const TrainingRun& run);
void expect_same_bits(const TrainingRun& run, const TrainingRun& other);

// Settings for a run that goes on until it is stopped.
Arguments endless();
bool wait_for_rows(Program& program, const TrainingRun& run, size_t rows);

std::vector<std::filesystem::path> checkpoints_of(const TrainingRun& run);

// mpirun with another command for each of two ranks.
Arguments two_ranks(const Arguments& first, const Arguments& second);

size_t count_of(const std::string& text, const std::string& part);

MATCHER_P(Exits, status, "") {
  *result_listener << "status " << arg.status << "\n" << arg.err;
  return arg.status == status;
}

}  // namespace convoy::testing
