#include "core/layers/targets.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/layers/model.hpp"

namespace convoy::layers {
namespace {

using config::LossType;
using config::TargetInfo;

std::string float_target_problem(const TensorInfo& output, LossType loss, const TargetInfo& target) {
  if (loss == LossType::cross_entropy) {
    return "cross_entropy needs whole-number class labels, but these are floats; use mse or binary_cross_entropy, or "
           "save classes as integers (one-hot ones as labels.argmax(1))";
  }
  const base::ImageShape shape = output.shape();
  if (target.has_pixels() && shape.count() > shape.channels && shape != target.shape) {
    return fmt::format("the model gives {} images, but the data has {}; give both one shape", output.text(),
                       target.text());
  }
  if (shape.count() == target.shape.count()) return "";
  return fmt::format("the model gives {0} values for a sample, but a target has {1}; end it with {1} units",
                     shape.count(), target.shape.count());
}

std::string mask_problem(const TensorInfo& output, LossType loss, const TargetInfo& target, int classes) {
  const base::ImageShape shape = output.shape();
  if (!target.lies_over(shape)) {
    return fmt::format("the data has {}, but the model gives {}; it must give a score for each class at each pixel",
                       target.text(), output.text());
  }
  if (loss == LossType::binary_cross_entropy && (shape.channels > 1 || classes > 2)) {
    return fmt::format(
        "binary_cross_entropy takes one channel and masks of two classes, but these are {} and {}; use cross_entropy",
        shape.channels, classes);
  }
  if (classes_of(shape, loss) >= classes) return "";
  return fmt::format(
      "the model gives {0} scores at each pixel, but the masks have {1} classes; end it with {1} filters",
      shape.channels, classes);
}

std::string target_problem(const TensorInfo& output, LossType loss, const TargetInfo& target, int classes) {
  if (target.has_floats()) return float_target_problem(output, loss, target);
  if (is_regression(loss)) {
    return name_of(loss) + " needs float targets, but the labels are classes; use cross_entropy";
  }
  if (target.is_mask()) return mask_problem(output, loss, target, classes);
  const base::ImageShape shape = output.shape();
  if (shape.count() > shape.channels) {
    return fmt::format(
        "{} needs a score for each class, but the model gives {} images; end it with global_avg_pool or flatten, then "
        "dense, or give the data masks",
        name_of(loss), output.text());
  }
  if (classes_of(shape, loss) >= classes) return "";
  return fmt::format("the model gives {0} scores, but the data has {1} classes; end it with {1} units", shape.channels,
                     classes);
}

bool gives_probabilities(const config::LayerSpec& layer) {
  const auto activation = layer.options.find("activation");
  const std::string last = activation != layer.options.end() ? std::get<std::string>(activation->second) : layer.type;
  return last == "sigmoid" || last == "softmax";
}

void check_weight_count(const std::string& key, const std::vector<double>& weights, int outputs) {
  const int64_t count = std::ssize(weights);
  base::require(
      count == 0 || count == outputs,
      fmt::format("{}: it has {} values, but the model has {} outputs; give one for each", key, count, outputs));
  base::require(count <= config::max_class_weights,
                fmt::format("{}: {} values is beyond the limit of {}", key, count, config::max_class_weights));
}

[[noreturn]] void reject_last_layer(const Network& network, const std::string& problem) {
  const std::string origin = network.layers.empty() ? "" : network.layers.back().origin;
  throw base::InputError(fmt::format("{}: {}", origin.empty() ? "loss" : origin, problem));
}

}  // namespace

TargetInfo target_for(base::ImageShape output, LossType loss) {
  const TargetInfo floats = config::float_target(output), mask = config::mask_target(output.height, output.width);
  if (loss == LossType::cross_entropy) return mask;  // of one pixel, it is a label
  return loss == LossType::binary_cross_entropy && output.channels == 1 && floats.has_pixels() ? mask : floats;
}

int classes_of(base::ImageShape output, LossType loss) {
  return loss == LossType::binary_cross_entropy ? std::max(output.channels, 2) : output.channels;
}

void check_loss(const Network& network, const config::LossSpec& loss) {
  const base::ImageShape output = output_shape(network);
  const std::string key = "loss." + name_of(loss.type);
  const TargetInfo target = target_for(output, loss.type);
  check_weight_count(key + ".class_weights", loss.class_weights, output.channels);
  if (loss.pos_weight.size() > 1) check_weight_count(key + ".pos_weight", loss.pos_weight, output.channels);
  base::require(loss.class_weights.empty() || std::ranges::max(loss.class_weights) > 0,
                key + ".class_weights: all are 0, so nothing would be learnt; raise one");
  base::require(loss.dice == 0 || target.has_pixels(),
                key + ".dice: it is for masks, and the model gives no images; leave it out");
  base::require(loss.source.empty() || !target.has_pixels() || loss.type == LossType::mse,
                "loss: a custom loss on images needs float targets, and must be measured as mse");
  if (target.is_mask() && output.channels > config::max_mask_classes) {
    reject_last_layer(network, fmt::format("{} classes at each pixel is beyond the limit of {}", output.channels,
                                           config::max_mask_classes));
  }
  if (loss.type == LossType::binary_cross_entropy && !network.layers.empty() &&
      gives_probabilities(network.layers.back())) {
    reject_last_layer(network, "binary_cross_entropy applies the sigmoid itself; remove the model's last activation");
  }
}

void check_labels(const Network& network, const config::LossSpec& loss, const TargetInfo& target, int classes) {
  const std::string problem = target_problem(resolve(network).output, loss.type, target, classes);
  if (!problem.empty()) reject_last_layer(network, problem);
  check_loss(network, loss);
}

}  // namespace convoy::layers
