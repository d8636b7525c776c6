// Sequential's description, weights and files. training.cpp has the calls that take samples.

#include "convoy/sequential.hpp"

#include <fmt/core.h>

#include <set>

#include "api/internals.hpp"
#include "api/model_state.hpp"
#include "api/translate.hpp"
#include "core/base/files.hpp"
#include "core/formats/onnx/export.hpp"
#include "core/formats/onnx/file.hpp"
#include "core/formats/pretrained.hpp"
#include "core/layers/presets.hpp"
#include "core/layers/summary.hpp"
#include "core/layers/targets.hpp"
#include "core/layers/tensor_info.hpp"
#include "core/plan/gradcheck/gradcheck.hpp"
#include "parallel/setup/device_choice.hpp"

namespace convoy {

Sequential::Sequential(const ModelOptions& options) : state_(std::make_unique<State>(options)) {}
Sequential::Sequential(Sequential&&) noexcept = default;
Sequential& Sequential::operator=(Sequential&&) noexcept = default;
Sequential::~Sequential() = default;

Sequential::State& Sequential::state() const {
  if (!state_) throw base::InputError("Sequential: this model was moved from");
  return *state_;
}

Sequential Sequential::preset(const std::string& name, int classes, const ModelOptions& options,
                              const PresetOptions& rates) {
  require_at_least("preset: classes", classes, 1);
  require_share("preset: dropout", rates.dropout.value_or(0));
  require_share("preset: drop_path", rates.drop_path.value_or(0));
  Sequential model(options);
  model.state().experiment.model.layers = layers::preset_layers(name, classes, {rates.dropout, rates.drop_path});
  return model;
}

Sequential Sequential::load(const std::filesystem::path& path, const ModelOptions& options) {
  formats::ModelFile file = formats::read_model(path);
  Sequential model(options);
  State& loaded = model.state();
  loaded.network = formats::network_of(file, path.string());
  loaded.host_weights = std::move(file.tensors);
  loaded.class_names = file.class_names;
  loaded.experiment.model.layers = file.layers;
  loaded.experiment.loss = file.loss_spec();
  loaded.experiment.data.normalize = file.normalize;
  loaded.experiment.data.resize = file.resize;
  loaded.experiment.data.background = file.background;
  return model;
}

Sequential Sequential::from_onnx(const std::filesystem::path& path, std::optional<int> classes,
                                 const ModelOptions& options) {
  if (classes) require_at_least("from_onnx: classes", *classes, 1);
  Sequential model(options);
  model.state().experiment.model = {.classes = classes, .onnx = path.string()};
  return model;
}

Sequential& Sequential::add(const Layer& layer) {
  base::require(state().experiment.model.onnx.empty(), "add: an imported model takes no more layers");
  if (state().network) throw base::InputError("add: the model is built already; add every layer before its first use");
  state().experiment.model.layers.push_back(Internals::spec_of(layer));
  return *this;
}

void Sequential::build(const Shape& image_shape) {
  state().build(image_shape_of(image_shape, "build: the shape"), "build");
}

void Sequential::compile(const Optimizer& optimizer, const Loss& loss) {
  State& model = state();
  model.require_idle("compile");
  const config::OptimizerSpec checked_optimizer = optimizer_spec(optimizer);
  const config::LossSpec checked_loss = loss_spec(loss);
  if (model.network) layers::check_groups(*model.network, checked_optimizer);
  model.retire_trainer();
  model.experiment.optimizer = checked_optimizer;
  model.experiment.loss = checked_loss;
  model.compiled = true;
}

void Sequential::freeze(const std::vector<std::string>& names_or_globs) {
  State& model = state();
  model.require_idle("freeze");
  if (model.network) {
    layers::Network frozen = *model.network;
    frozen.freeze = names_or_globs;
    layers::output_shape(frozen);  // checks the names
    model.network = std::move(frozen);
  }
  model.retire_trainer();
  model.experiment.model.freeze = names_or_globs;
}

void Sequential::normalize(const std::vector<double>& mean, const std::vector<double>& deviation) {
  State& model = state();
  model.require_idle("normalize");
  const config::NormalizeSpec spec = normalize_spec(mean, deviation);
  if (model.network) check_normalize(spec, model.network->input);
  model.retire_trainer();
  model.experiment.data.normalize = spec;
}

Shape Sequential::input_shape() const { return layers::TensorInfo{state().built("input_shape").input}.sizes(); }

Weights Sequential::weights() const {
  state().built("weights");
  return weights_of(state().current_weights());
}

void Sequential::set_weights(const Weights& weights) {
  State& model = state();
  model.require_idle("set_weights");
  const layers::Network& network = model.built("set_weights");
  base::NamedTensors tensors = model.current_weights();
  for (const auto& [name, given] : weights) {
    if (given.holds_ints())
      throw base::InputError("set_weights: tensor '" + name + "' holds ints, but weights are floats");
    Tensor copy = given;
    const std::span<const float> values = copy.to_host().floats();
    tensors[name] = {given.shape(), {values.begin(), values.end()}};
  }
  layers::check_weights(network, tensors, "set_weights");
  model.replace_weights(std::move(tensors));
}

void Sequential::load_weights(const std::filesystem::path& path) {
  State& model = state();
  model.require_idle("load_weights");
  if (path.empty()) throw base::InputError("load_weights: the path is empty");
  model.replace_weights(formats::initial_weights(model.built("load_weights"), model.experiment.seed, path, model.log));
}

void Sequential::save(const std::filesystem::path& path) const { formats::write_model(path, state().as_file("save")); }

void Sequential::export_onnx(const std::filesystem::path& path) const {
  base::write_atomically(path, formats::onnx_bytes(formats::onnx_graph(state().as_file("export_onnx"), "export_onnx")));
}

std::vector<std::string> Sequential::class_names() const { return state().class_names; }

void Sequential::set_class_names(const std::vector<std::string>& names) {
  State& model = state();
  const base::ImageShape output = layers::output_shape(model.built("set_class_names"));
  const int64_t count = std::ssize(names), classes = layers::classes_of(output, model.experiment.loss.type);
  base::require(count == 0 || count == classes || count == output.channels,
                fmt::format("set_class_names: there are {} names, but the model has {} classes", count, classes));
  base::require(std::set(names.begin(), names.end()).size() == names.size(), "set_class_names: two names are the same");
  model.class_names = names;
}

std::string Sequential::summary() const { return layers::describe(layers::summarize(state().built("summary"))); }

std::vector<GradientCheck> Sequential::check_gradients() const {
  const State& model = state();
  model.require_idle("check_gradients");
  const layers::Network& network = model.built("check_gradients");
  layers::check_trainable(network);
  layers::check_loss(network, model.experiment.loss);
  const int number = parallel::eligible_devices(runtime::find_devices(), model.experiment.parallel).front().number;
  const runtime::Device device = runtime::open_devices({number}).front();
  const gradcheck::Checker checker(gradcheck::graph_for(network, model.experiment.loss, device.abilities()),
                                   model.current_weights(), device, model.experiment.seed);
  std::vector<GradientCheck> checks;
  for (const int parameter : checker.trainable_parameters()) {
    const gradcheck::Row row = checker.check(parameter);
    checks.push_back({row.name, row.relative_error, row.passed});
  }
  return checks;
}

}  // namespace convoy
