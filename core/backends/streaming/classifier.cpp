#include <algorithm>

#include "core/backends/op_run.hpp"
#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"

namespace convoy::backends::streaming {
namespace {

struct ClassifierRun {
  OpRun run;
  const CrossEntropy* loss = run.pass(&CrossEntropy::scores, &CrossEntropy::dscores);
  const ConvWeightGradient* weights = run.read(&ConvWeightGradient::dy);
  const ConvDataGradient* data = run.pass(&ConvDataGradient::dy, &ConvDataGradient::dx);
  const ActivateGradient* masked = data != nullptr ? run.masked_gradient() : nullptr;
};

}  // namespace

size_t covers_classifier(const Site& site) {
  // Each work-group goes through every sample, and holds a sample's classes in registers.
  constexpr int most_classes = 16, most_samples = 1024, most_features = 8192;
  const ClassifierRun match{OpRun(site)};
  if (match.loss == nullptr || match.weights == nullptr || site.escapes(match.loss->dscores, match.run.count()))
    return 0;
  const ConvShape& shape = match.weights->shape;
  // After a residual, the two gradients may be those of different layers.
  if (match.data != nullptr && match.data->shape != shape) return 0;
  const bool is_small = match.loss->classes <= most_classes && match.loss->samples <= most_samples &&
                        shape.input.channels <= most_features;
  const bool fits = is_small && fills_chunks(shape.input) && streams(site, shape.input);
  return shape.is_dense() && fits && any_algorithm(site.target, shape) ? match.run.count() : 0;
}

Recipe build_classifier(const Site& site, const Tuning& /*tuning*/) {
  const ClassifierRun match{OpRun(site)};
  const CrossEntropy& loss = *match.loss;
  const int items = std::min(site.target.device.max_work_group, 128);
  return {{KernelLaunch{
      site.source("streaming/classifier.cl").define("CLASSES", loss.classes).define("ITEMS", items),
      "classifier_gradient",
      {loss.samples, Tensor{loss.scores}, Tensor{loss.labels}, static_cast<float>(loss.label_smoothing),
       Tensor{match.weights->x}, tensor_of(match.data, &ConvDataGradient::weight),
       tensor_of(match.masked, &ActivateGradient::mask), Tensor{match.data != nullptr ? match.run.tip() : no_value},
       Tensor{match.weights->dweight}, Tensor{match.weights->dbias}, Tensor{loss.totals}, Tensor{site.graph.state}},
      {{static_cast<size_t>(match.weights->shape.input.channels / 8), 1, 1}, {static_cast<size_t>(items), 1, 1}}}}};
}

}  // namespace convoy::backends::streaming
