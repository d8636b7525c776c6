#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "convoy/dataset.hpp"
#include "convoy/image_source.hpp"
#include "convoy/layers.hpp"
#include "convoy/options.hpp"
#include "convoy/reports.hpp"

namespace convoy {

using Weights = std::map<std::string, Tensor>;

// A model. One thread at a time may use it, except for stop_training. Different models are independent.
// With several ranks, all of them make the same calls with the same arguments, except that any one alone may call
// stop_training or a const function.
class Sequential {
 public:
  explicit Sequential(const ModelOptions& options = {});
  static Sequential preset(const std::string& name, int classes, const ModelOptions& options = {},
                           const PresetOptions& rates = {});
  static Sequential load(const std::filesystem::path& path, const ModelOptions& options = {});
  // As a config's model.onnx. With `classes` other than the file's, the last layer is replaced.
  static Sequential from_onnx(const std::filesystem::path& path, std::optional<int> classes = {},
                              const ModelOptions& options = {});
  Sequential(Sequential&&) noexcept;
  Sequential& operator=(Sequential&&) noexcept;
  ~Sequential();

  // Only before the model is built.
  Sequential& add(const Layer& layer);
  // Checks the layers and draws the weights, for samples of this shape. The first samples given do the same.
  void build(const Shape& image_shape);

  // Each of these three keeps the weights and starts the optimizer afresh.
  void compile(const Optimizer& optimizer, const Loss& loss = CrossEntropy{});
  void freeze(const std::vector<std::string>& names_or_globs);
  // Every input becomes (x - mean) / deviation, with one value for all channels or one for each. It is saved too.
  void normalize(const std::vector<double>& mean, const std::vector<double>& deviation);
  // Makes preprocess scale the shorter side to this length and crop the centre, as data.resize does. It is saved too.
  void resize(int shorter_side);

  // A later call goes on from the same weights and optimizer state, with a schedule of its own.
  std::vector<EpochReport> fit(const Tensor& images, const Tensor& labels, const FitOptions& options = {});
  std::vector<EpochReport> fit(const Dataset& dataset, const FitOptions& options = {});
  // Makes the running fit return within a few steps, on all ranks.
  void stop_training();

  Evaluation evaluate(const Tensor& images, const Tensor& labels);
  Evaluation evaluate(const Dataset& dataset);
  Tensor predict(const Samples& samples);  // the last layer's values, {N, ...}

  // A loop of your own. train_on_batch is compute_gradients, then apply_gradients; it returns the loss.
  double train_on_batch(const Tensor& images, const Tensor& labels);
  BatchResult compute_gradients(const Tensor& images, const Tensor& labels);
  Weights gradients() const;  // of the mean loss, before clipping and weight decay; frozen tensors have none
  void apply_gradients(std::optional<double> lr = {});

  // The rest needs a built model.
  Shape input_shape() const;                 // {channels, height, width}, or {features, 1, 1}
  Weights weights() const;                   // running statistics included
  void set_weights(const Weights& weights);  // all of them or some
  // From safetensors, as a config's model.weights: a different number of classes resets the last layer.
  void load_weights(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;
  void export_onnx(const std::filesystem::path& path) const;
  std::vector<std::string> class_names() const;                 // empty where classes are only numbered
  void set_class_names(const std::vector<std::string>& names);  // one for each class, in order
  // Decodes, resizes and crops as the model was trained, to {N, C, H, W} from 0 to 1. The model normalises that itself.
  Tensor preprocess(const std::vector<ImageSource>& images) const;
  Tensor predict_images(const std::vector<ImageSource>& images);  // preprocess and predict, a batch at a time
  std::string summary() const;
  std::vector<GradientCheck> check_gradients() const;

 private:
  struct State;
  State& state() const;
  std::unique_ptr<State> state_;
};

}  // namespace convoy
