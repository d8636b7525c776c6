#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace convoy::parallel {

struct StepReport {
  int64_t step = 0;
  int epoch = 0;
  int samples = 0;
  double loss = 0, learning_rate = 0;
  bool skipped = false;                                            // non-finite, under on_non_finite: skip
  std::map<std::string, double> gradient_norms, activation_norms;  // under train.log_norms, on logged steps
};

struct Evaluation {
  int64_t samples = 0;
  double loss = 0;
  std::optional<double> accuracy, top5_accuracy;  // absent for float targets
  std::vector<int64_t> confusion;                 // [true class][predicted class]; empty above 4096 classes
};

}  // namespace convoy::parallel
