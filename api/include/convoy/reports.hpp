#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "convoy/tensor.hpp"

namespace convoy {

// Steps and epochs count from 1 in each call of fit. Accuracy runs from 0 to 1.

struct StepReport {
  int64_t step = 0;
  int epoch = 0;
  double loss = 0, lr = 0;
  std::map<std::string, double> gradient_norms{}, activation_norms{};  // by layer, under ModelOptions::log_norms
};

struct Evaluation {
  int64_t samples = 0;
  double loss = 0;
  std::optional<double> accuracy{};                            // absent for float targets; with masks it counts pixels
  std::optional<double> mean_iou{}, mean_average_precision{};  // with masks, and under binary cross-entropy
  std::optional<double> balanced_accuracy{}, macro_f1{};       // wherever there is an accuracy
};

struct EpochReport {
  int epoch = 0;
  double train_loss = 0, images_per_second = 0;
  std::optional<Evaluation> validation{};
};

struct BatchResult {
  double loss = 0;
  Tensor outputs{};
};

// One weight tensor's analytic gradient against central differences.
struct GradientCheck {
  std::string name;
  double relative_error = 0;
  bool passed = false;
};

}  // namespace convoy
