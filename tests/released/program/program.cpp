// A user's program, written against the public headers of Convoy 0.1.0. It stands for all such programs, so it is
// never adapted: if it stops compiling, or prints other figures, the library has broken them.
// Its argument is a model file that 0.1.0 wrote.

#include <cmath>
#include <convoy/convoy.hpp>
#include <iostream>
#include <numeric>
#include <stdexcept>

using namespace convoy;

namespace {

void show(const std::string& name, double value) { std::cout << name << ' ' << value << '\n'; }

double norm(const Tensor& tensor) {
  const std::span<const float> values = tensor.floats();
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

class Waves : public Dataset {
 public:
  int64_t size() const override { return 12; }
  Shape image_shape() const override { return {3, 6, 6}; }
  void read_image(int64_t index, std::span<float> pixels) const override {
    for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = std::sin(0.3 * i * (1 + index % 3) + index);
  }
  int label(int64_t index) const override { return index % 3; }
};

class Sums : public Dataset {
 public:
  int64_t size() const override { return 8; }
  Shape image_shape() const override { return {2}; }
  void read_image(int64_t index, std::span<float> pixels) const override {
    pixels[0] = 0.1F * index;
    pixels[1] = index % 2;
  }
  int target_size() const override { return 1; }
  void read_target(int64_t index, std::span<float> target) const override { target[0] = 0.1F * index + index % 2; }
};

std::pair<Tensor, Tensor> tensors_of(const Dataset& dataset) {
  Tensor images({dataset.size(), 3, 6, 6}, std::vector<float>(dataset.size() * 108));
  Tensor labels({dataset.size()}, std::vector<int>(dataset.size()));
  for (int64_t i = 0; i < dataset.size(); ++i) {
    dataset.read_image(i, images.floats().subspan(i * 108, 108));
    labels.ints()[i] = dataset.label(i);
  }
  return {images, labels};
}

void use_tensors() {
  const std::vector<DeviceInfo> devices = list_devices();
  const auto [number, name, is_gpu, memory_bytes] = devices.at(0);
  show("device_is_described", !name.empty() && memory_bytes > 0);
  Tensor tensor({2, 2}, {1.F, 2.F, 2.F, 4.F});
  show("on_device", tensor.to_device(Device(number)).on_device());
  show("norm_after_round_trip", norm(tensor.to_host()));
  show("ints", Tensor({3}, {1, 2, 3}).holds_ints() * tensor.size() * tensor.shape().at(1));
}

void describe_every_layer() {
  Sequential model;
  model.add(Conv2D(4, {3, 1}, "relu", 1, "same").named("stem"))
      .add(Conv2D(4, 3, {.stride = {1, 2}, .padding = {2, 2}, .dilation = 2, .groups = 2, .bias = false}))
      .add(Conv2D(4, 1, Conv2DOptions{"gelu", 1, "valid", 1, 1, true, "xavier_uniform", "direct"}))
      .add(GroupNorm(2, 1e-4))
      .add(Residual({Conv2D(6, 1), Activation("silu")}, {Conv2D(6, 1)}))
      .add(MaxPool2D(2))
      .add(MaxPool2D(3, 1, 1))
      .add(AvgPool2D(2))
      .add(AvgPool2D(3, 1, 1))
      .add(Layer("adaptive_avg_pool", {{"size", std::vector<int64_t>{2, 1}}}))
      .add(GlobalAvgPool2D())
      .add(Layer("dense", {{"units", int64_t{5}}, {"bias", false}, {"activation", std::string("tanh")}}))
      .add(Dense(3, DenseOptions{"softmax", true, "he_uniform"}));
  model.build({3, 16, 16});
  for (const auto& [name, tensor] : model.weights()) show("initial/" + name, norm(tensor));
  show("summary_names_the_stem", model.summary().find("stem") != std::string::npos);

  Sequential preset = Sequential::preset("resnet9", 7, {.seed = 1});
  preset.build({3, 32, 32});
  show("preset_tensors", preset.weights().size());
}

void fit_a_classifier(const Tensor& images, const Tensor& labels) {
  Sequential model({.seed = 2,
                    .devices = {0},
                    .split = 1,
                    .ranks = Ranks(),
                    .micro_batch = 4,
                    .precision = "fp32",
                    .kernels = "auto",
                    .deterministic = true,
                    .sync_batch_norm = false,
                    .timeout = 600,
                    .debug = false,
                    .log_norms = false,
                    .log = [](Severity severity, std::string_view message) {
                      if (severity == Severity::warning) std::cerr << message << '\n';
                    }});
  model.add(Conv2D(4, 3, {.padding = "same", .bias = false}).named("stem")).add(BatchNorm(1e-5, 0.2));
  model.add(Concat({{}, {Residual({Activation("relu"), Dropout(0.1)})}})).add(Flatten()).add(Dense(3));
  model.normalize({0.1}, {0.7, 0.8, 0.9});
  model.compile(Sgd{0.01, 0.9, true, 1e-3, false, 5.0}, CrossEntropy{0.1});

  const Waves waves;
  const auto on_step = [](const StepReport& report) {
    const auto& [step, epoch, loss, lr, gradient_norms, activation_norms] = report;
    show("step", step + 100 * epoch);
    show("loss", loss);
    show("lr", lr);
  };
  const FitOptions options{2, 8, true, {"step", 0.5, {1}, 0.5}, {1, true, 2}, waves, 5, on_step, nullptr};
  for (const EpochReport& epoch : model.fit(images, labels, options)) {
    show("train_loss", epoch.train_loss);
    show("val_loss", epoch.validation->loss);
  }
  const Evaluation scores = model.evaluate(images, labels);
  show("samples", scores.samples);
  show("accuracy", scores.accuracy.value());

  model.save("classifier.safetensors");
  model.set_weights({{"stem.weight", Tensor({4, 3, 3, 3}, std::vector<float>(108))}});
  model.load_weights("classifier.safetensors");
  show("predictions", norm(model.predict(waves)));
  const auto stop = [&](const EpochReport&) { model.stop_training(); };
  show("epochs_before_the_stop", model.fit(waves, {.epochs = 50, .batch_size = 8, .on_epoch = stop}).size());
}

constexpr const char* gain_source = R"(
real forward(long i, global const real* x, global const real* gain) { return gain[0] * x[i] + SHIFT; }
real backward(long i, global const real* x, global const real* dy, global const real* gain) { return gain[0] * dy[i]; }
real gain_gradient(long i, int samples, global const real* x, global const real* dy, global const real* gain) {
  real sum = 0;
  for (long j = 0; j < samples * INPUT_SIZE; ++j) sum += x[j] * dy[j];
  return sum;
}
)";

void write_a_loop_with_a_custom_layer() {
  register_layer({"gain",
                  gain_source,
                  {{"shift", 0}},
                  [](const Shape& input, const CustomLayer::Options&) { return input; },
                  [](const Shape&, const CustomLayer::Options&) {
                    return std::vector<CustomLayer::Weight>{{"gain", {1}, 1.5, 0.1}};
                  }});
  Sequential model({.precision = "fp32"});
  model.add(Dense(3, "tanh")).add(Layer("gain", {{"shift", 0.25}})).add(Dense(1));
  model.compile(AdamW{0.05, {0.8, 0.9}, 1e-6, 0.01, true, 1.0}, Mse{});
  model.build({2});
  for (const GradientCheck& check : model.check_gradients()) show("passed/" + check.name, check.passed);

  const Tensor inputs({2, 2}, {0.F, 1.F, 0.5F, -1.F}), targets({2, 1}, {1.F, -0.5F});
  const BatchResult result = model.compute_gradients(inputs, targets);
  show("batch_loss", result.loss);
  show("outputs", norm(result.outputs));
  for (const auto& [name, gradient] : model.gradients()) show("gradient/" + name, norm(gradient));
  model.apply_gradients(0.01);
  show("next_loss", model.train_on_batch(inputs, targets));

  model.freeze({"0"});
  model.compile(Adam{.lr = 0.02}, "mse");
  model.fit(Sums(), {.batch_size = 2, .shuffle = false, .schedule = {.type = "cosine"}});
  show("fitted_loss", model.evaluate(Sums()).loss);
  model.compile("sgd", "mse");
}

void load_a_model(const char* path, const Tensor& images) {
  Sequential model = Sequential::load(path, {.precision = "fp32"});
  show("input_width", model.input_shape().at(2));
  show("class_names", model.class_names() == std::vector<std::string>{"Tulip", "daisy", "wild rose"});
  show("loaded_predictions", norm(model.predict(images)));
  try {
    model.predict(Tensor({1, 2}, {0.F, 1.F}));
  } catch (const std::invalid_argument&) {
    show("wrong_shape_is_refused", 1);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const auto [images, labels] = tensors_of(Waves());
  use_tensors();
  describe_every_layer();
  fit_a_classifier(images, labels);
  write_a_loop_with_a_custom_layer();
  load_a_model(argv[1], images);
}
