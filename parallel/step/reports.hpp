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
  bool skipped = false;                                            // non-finite, or an overflow in fp16
  std::map<std::string, double> gradient_norms, activation_norms;  // under train.log_norms, on logged steps
  std::optional<double> loss_scale;                                // in fp16: the next step's
};

// A validation sample's mask, and the model's. Both have config::no_class where the first has.
struct MaskExample {
  int64_t index = 0;
  std::vector<float> truth, predicted;
};

struct SampleScore {
  double loss = 0;
  int32_t label = 0, predicted = 0;
  int64_t place = 0;    // of the true class among the scores, from 0
  int64_t counted = 1;  // the pixels that `loss` is summed over; 0 for an ignored sample
  int64_t index = 0;
  double probability = 0;  // of the predicted class; 0 where the outputs are not scores
};

// Each figure is 0 where there is nothing to divide by.
struct ClassCounts {
  int64_t samples = 0, predicted = 0, correct = 0;

  double precision() const;
  double recall() const;
  double f1() const;
};

// The matrix of 21,000 classes would take gigabytes.
constexpr int64_t most_classes_in_confusion = 4096;

struct Evaluation {
  int64_t samples = 0;
  double loss = 0;
  std::optional<double> accuracy, top5_accuracy, balanced_accuracy, macro_f1;  // absent for float targets
  std::vector<int64_t> confusion;  // [true class][predicted class]; empty above most_classes_in_confusion
  std::vector<ClassCounts> classes;
  std::vector<SampleScore> scores;  // in the samples' order
  // Under segmentation, the figures above count pixels. Each mean is over the classes that have a figure.
  std::optional<double> mean_iou, mean_average_precision;
  std::vector<std::optional<double>> class_iou;          // none for a class that is in no mask and no prediction
  std::vector<std::optional<double>> average_precision;  // under binary cross-entropy; none for a tag of no sample
  std::vector<MaskExample> examples;                     // the first few, on the first rank
};

}  // namespace convoy::parallel
