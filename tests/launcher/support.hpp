#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "tests/support/folders.hpp"
#include "tests/support/refusal.hpp"

namespace convoy::launcher {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::refusal_of;

// Twelve steps, three to an epoch.
constexpr std::string_view tiny_config =
    R"(data: {format: synthetic, shape: [1, 4, 4], classes: 3, samples: 32, val_split: 0.25}
model:
  layers:
    - flatten
    - dense: {units: 3}
optimizer: {type: sgd, lr: 0.05}
train: {epochs: 4, batch_size: 9, log_every: 1}
)";

inline std::filesystem::path save(const std::filesystem::path& path, std::string_view text) {
  std::filesystem::create_directories(path.parent_path());
  base::write_atomically(path, text, base::Durability::cache);
  return path;
}

inline std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace convoy::launcher
