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

// A validation sample's mask, and the model's. Both have config::no_class where the first has.
struct MaskExample {
  int64_t index = 0;
  std::vector<float> truth, predicted;
};

struct Evaluation {
  int64_t samples = 0;
  double loss = 0;
  std::optional<double> accuracy, top5_accuracy;  // absent for float targets
  std::vector<int64_t> confusion;                 // [true class][predicted class]; empty above 4096 classes
  // Under segmentation, accuracy and confusion count pixels. Each mean is over the classes that have a figure.
  std::optional<double> mean_iou, mean_average_precision;
  std::vector<std::optional<double>> class_iou;          // none for a class that is in no mask and no prediction
  std::vector<std::optional<double>> average_precision;  // under binary cross-entropy; none for a tag of no sample
  std::vector<MaskExample> examples;                     // the first few, on the first rank
};

}  // namespace convoy::parallel
