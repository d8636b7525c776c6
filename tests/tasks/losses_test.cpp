// Each loss and its gradient against the textbook formula over a whole batch, which the model takes in three parts.

#include <numeric>

#include "parallel/step/metrics.hpp"
#include "tests/api/fixtures.hpp"
#include "tests/support/folders.hpp"

namespace convoy::testing {
namespace {

using Numbers = std::vector<double>;
using HostLoss = std::function<double(const Numbers& scores)>;

constexpr int batch = 5, ignored = 255;

// Scores are [batch][channels][side][side].
struct Task {
  int channels, side;

  int pixels() const { return side * side; }
  int at(int sample, int c, int pixel) const { return (sample * channels + c) * pixels() + pixel; }

  Tensor images() const { return floats({batch, 2, side, side}, -2, 2); }
  Tensor targets(double low, double high) const { return floats({batch, channels, side, side}, low, high); }
  // The second sample is ignored altogether.
  Tensor classes(int count) const {
    base::Random random(3, base::RandomUse::synthetic);
    std::vector<int> values(batch * pixels());
    for (int i = 0; i < batch * pixels(); ++i) {
      values[i] = i / pixels() == 1 || i % 7 == 5 ? ignored : static_cast<int>(random.below(count));
    }
    return {side > 1 ? Shape(batch, side, side) : Shape(batch), values};
  }

  Sequential model(const Loss& loss) const {
    Sequential made({.seed = 2, .micro_batch = 2, .precision = "fp32"});
    made.add(Conv2D(channels, 1).named("last"));
    made.compile(Sgd{.lr = 1}, loss);
    return made;
  }

  static Tensor floats(const Shape& shape, double low, double high) {
    base::Random random(static_cast<uint64_t>(high), base::RandomUse::synthetic);
    std::vector<float> values(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>()));
    for (float& value : values) value = static_cast<float>(random.uniform(low, high));
    return {shape, values};
  }
};

double dice_of(const Numbers& probabilities, const Numbers& targets) {
  const double common = std::inner_product(targets.begin(), targets.end(), probabilities.begin(), 0.0);
  const double both =
      std::reduce(targets.begin(), targets.end()) + std::reduce(probabilities.begin(), probabilities.end());
  return 1 - (2 * common + 1) / (both + 1);
}

HostLoss host_cross_entropy(Task task, const Tensor& labels, const CrossEntropy& options) {
  return [=](const Numbers& scores) {
    const Numbers weights = options.class_weights.empty() ? Numbers(task.channels, 1) : options.class_weights;
    double sum = 0, all_weight = 0;
    for (int sample = 0; sample < batch; ++sample) {
      std::vector<Numbers> probabilities(task.channels), targets(task.channels);
      double weight = 0;
      for (int pixel = 0; pixel < task.pixels(); ++pixel) {
        const int label = labels.ints()[sample * task.pixels() + pixel];
        if (label == ignored) continue;
        weight += weights[label];
        double total = 0;
        for (int c = 0; c < task.channels; ++c) total += std::exp(scores[task.at(sample, c, pixel)]);
        for (int c = 0; c < task.channels; ++c) {
          const double p = probabilities[c].emplace_back(std::exp(scores[task.at(sample, c, pixel)]) / total);
          const double t = targets[c].emplace_back(c == label ? 1 : 0);
          sum -= weights[c] * ((1 - options.label_smoothing) * t + options.label_smoothing / task.channels) *
                 std::pow(1 - p, options.focal_gamma) * std::log(p);
        }
      }
      for (int c = 0; c < task.channels; ++c) {
        sum += options.dice * weight * dice_of(probabilities[c], targets[c]) / task.channels;
      }
      all_weight += weight;
    }
    return sum / all_weight;
  };
}

HostLoss host_binary_cross_entropy(Task task, const Tensor& labels, const BinaryCrossEntropy& options) {
  return [=](const Numbers& scores) {
    double sum = 0, count = 0;
    for (int plane = 0; plane < batch * task.channels; ++plane) {
      const double positive = options.pos_weight.empty() ? 1 : options.pos_weight[plane % options.pos_weight.size()];
      Numbers probabilities, targets;
      for (int i = plane * task.pixels(); i < (plane + 1) * task.pixels(); ++i) {
        const double t = labels.holds_ints() ? static_cast<double>(labels.ints()[i]) : labels.floats()[i];
        if (t == ignored) continue;
        const double p = probabilities.emplace_back(1 / (1 + std::exp(-scores[i])));
        sum -= (positive * t * std::log(p) + (1 - t) * std::log(1 - p)) *
               std::pow(1 - p * t - (1 - p) * (1 - t), options.focal_gamma);
        targets.push_back(t);
      }
      sum += options.dice * static_cast<double>(targets.size()) * dice_of(probabilities, targets);
      count += static_cast<double>(targets.size());
    }
    return sum / count;
  };
}

HostLoss host_mean_of(const Tensor& targets, const std::function<double(double error)>& loss) {
  return [=](const Numbers& scores) {
    double sum = 0;
    for (size_t i = 0; i < scores.size(); ++i) sum += loss(std::abs(scores[i] - targets.floats()[i]));
    return sum / static_cast<double>(scores.size());
  };
}

void expect_loss(Task task, const Loss& loss, const Tensor& labels, const HostLoss& training,
                 const HostLoss& validation) {
  Sequential model = task.model(loss);
  const Tensor images = task.images();
  const BatchResult result = model.compute_gradients(images, labels);
  const Numbers scores(result.outputs.floats().begin(), result.outputs.floats().end());
  EXPECT_NEAR(result.loss, training(scores), 1e-5);
  const Weights before = model.weights(), gradients = model.gradients();
  model.apply_gradients();
  const Weights after = model.weights();
  for (int weight = 0; weight < 2 * task.channels; ++weight) {
    const auto moved_by = [&](double step) {
      Numbers moved = scores;
      for (int i = 0; i < batch * task.pixels(); ++i) {
        const int sample = i / task.pixels(), pixel = i % task.pixels();
        moved[task.at(sample, weight / 2, pixel)] +=
            step * images.floats()[(sample * 2 + weight % 2) * task.pixels() + pixel];
      }
      return training(moved);
    };
    const double slope = (moved_by(1e-6) - moved_by(-1e-6)) / 2e-6;
    EXPECT_NEAR(gradients.at("last.weight").floats()[weight], slope, 1e-5);
    EXPECT_NEAR(before.at("last.weight").floats()[weight] - after.at("last.weight").floats()[weight], slope, 1e-5);
  }
  model.set_weights(before);
  EXPECT_NEAR(model.evaluate(images, labels).loss, validation(scores), 1e-5);
  for (const GradientCheck& check : model.check_gradients()) EXPECT_TRUE(check.passed) << check.name;
}

TEST(Losses, CrossEntropyTakesWeightsAnIgnoredClassAndDice) {
  for (const Task task : {Task{3, 1}, Task{3, 7}}) {
    const CrossEntropy options{0.1, {0.5, 2, 3}, false, ignored, task.side > 1 ? 0.7 : 0};
    const Tensor labels = task.classes(3);
    expect_loss(task, options, labels, host_cross_entropy(task, labels, options), host_cross_entropy(task, labels, {}));
  }
}

TEST(Losses, BinaryCrossEntropyTakesTagsMapsMasksAndClasses) {
  const auto expect = [](Task task, const Tensor& labels, const BinaryCrossEntropy& options) {
    expect_loss(task, options, labels, host_binary_cross_entropy(task, labels, options),
                host_binary_cross_entropy(task, labels, {}));
  };
  expect({3, 1}, Task{3, 1}.targets(0, 1), {{0.5, 2, 3}});
  expect({3, 7}, Task{3, 7}.targets(0, 1), {.pos_weight = {0.5, 2, 3}, .dice = 0.7});
  expect({1, 7}, Task{1, 7}.classes(2), {{2}, ignored, 0.7});
  expect({1, 1}, Task{1, 1}.classes(2), {{2}, ignored});
}

TEST(Losses, BothCrossEntropiesCanBeFocal) {
  const Task task{3, 1};
  const Tensor classes = task.classes(3), tags = task.targets(0, 1);
  const CrossEntropy softmax{
      .label_smoothing = 0.1, .class_weights = {0.5, 2, 3}, .ignore_index = ignored, .focal_gamma = 1.5};
  expect_loss(task, softmax, classes, host_cross_entropy(task, classes, softmax),
              host_cross_entropy(task, classes, {}));
  const BinaryCrossEntropy sigmoid{.pos_weight = {0.5, 2, 3}, .focal_gamma = 0.5};
  expect_loss(task, sigmoid, tags, host_binary_cross_entropy(task, tags, sigmoid),
              host_binary_cross_entropy(task, tags, {}));
}

TEST(Losses, L1AndHuber) {
  for (const Task task : {Task{3, 1}, Task{3, 7}}) {
    const Tensor targets = task.targets(-3, 3);
    const HostLoss l1 = host_mean_of(targets, [](double error) { return error; });
    const HostLoss huber = host_mean_of(targets, [](double e) { return e < 1.5 ? e * e / 2 : 1.5 * (e - 0.75); });
    expect_loss(task, "l1", targets, l1, l1);
    expect_loss(task, Huber{1.5}, targets, huber, huber);
  }
}

TEST(Losses, BalancedWeightsAreTheInverseShares) {
  const Task task{3, 1};
  const Tensor labels({batch}, {0, 2, 2, 1, 2});
  const auto weights_after = [&](const CrossEntropy& loss) {
    Sequential model = task.model(loss);
    model.fit(task.images(), labels, {.batch_size = batch});
    return values_of(model.weights().at("last.weight"));
  };
  EXPECT_THAT(weights_after({.balanced = true}),
              ::testing::Pointwise(::testing::FloatNear(1e-6F), weights_after({.class_weights = {3, 3, 1}})));
}

TEST(Losses, ABatchWithoutALabelMovesNothing) {
  const Task task{3, 7};
  Sequential model = task.model(CrossEntropy{.ignore_index = ignored});
  model.build({2, 7, 7});
  const auto before = values_of(model.weights());
  EXPECT_EQ(model.train_on_batch(task.images(), {{batch, 7, 7}, std::vector<int>(batch * 49, ignored)}), 0);
  EXPECT_EQ(values_of(model.weights()), before);
}

TEST(Losses, WhatCannotGoTogetherIsRefused) {
  const Task pixels{3, 7}, tags{3, 1};
  const auto refusal = [](Task task, const Loss& loss, const Tensor& labels) {
    return refusal_of([&] { task.model(loss).fit(task.images(), labels); });
  };
  using ::testing::HasSubstr;
  EXPECT_THAT(refusal(pixels, CrossEntropy{}, pixels.classes(3)), HasSubstr("255 is out of range"));
  EXPECT_THAT(refusal(pixels, CrossEntropy{.class_weights = {1, 2}, .ignore_index = ignored}, pixels.classes(3)),
              HasSubstr("class_weights: it has 2 values, but the model has 3"));
  EXPECT_THAT(refusal(pixels, CrossEntropy{.ignore_index = ignored}, Task{3, 4}.classes(3)), HasSubstr("4x4 masks"));
  EXPECT_THAT(refusal(tags, BinaryCrossEntropy{}, tags.targets(-1, 1)), HasSubstr("values from 0 to 1"));
  EXPECT_THAT(refusal(tags, BinaryCrossEntropy{.dice = 1}, tags.targets(0, 1)), HasSubstr("dice: it is for masks"));
}

class StripedMasks : public Dataset {
 public:
  int64_t size() const override { return 3; }
  Shape image_shape() const override { return {2, 7, 7}; }
  void read_image(int64_t /*index*/, std::span<float> pixels) const override { std::ranges::fill(pixels, 0.0F); }
  bool has_masks() const override { return true; }
  void read_mask(int64_t /*index*/, std::span<int> classes) const override {
    for (int i = 0; i < 49; ++i) classes[i] = i < 14 ? 0 : i < 42 ? 1 : ignored;
  }
};

TEST(Metrics, ASavedModelScoresADatasetsMasks) {
  Sequential model = Task{3, 7}.model(CrossEntropy{.ignore_index = ignored});
  model.build({2, 7, 7});
  model.set_weights({{"last.bias", Tensor({3}, {0.0F, 1.0F, 0.0F})}});
  const ScratchFolder folder;
  model.save(folder / "model.safetensors");
  const Evaluation evaluation = Sequential::load(folder / "model.safetensors").evaluate(StripedMasks());
  EXPECT_DOUBLE_EQ(evaluation.accuracy.value(), 28.0 / 42);
  EXPECT_DOUBLE_EQ(evaluation.mean_iou.value(), (0 + 28.0 / 42) / 2);
}

TEST(Metrics, AveragePrecisionTakesEqualScoresTogether) {
  using parallel::average_precision;
  EXPECT_DOUBLE_EQ(*average_precision({{0.1F, false}, {0.4F, false}, {0.35F, true}, {0.8F, true}}), (1 + 2.0 / 3) / 2);
  EXPECT_DOUBLE_EQ(*average_precision({{1, true}, {1, false}, {1, false}, {0, true}}), (1.0 / 3 + 0.5) / 2);
  EXPECT_FALSE(average_precision({{1, false}}));
}

}  // namespace
}  // namespace convoy::testing
