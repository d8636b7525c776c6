#include "convoy/layers.hpp"

#include "api/internals.hpp"

namespace convoy {
namespace {

using LayerOptions = std::map<std::string, Layer::Option>;

// A square is one number, as it is in a config.
Layer::Option option_of(Size2D size) {
  if (size.height == size.width) return int64_t{size.height};
  return std::vector<int64_t>{size.height, size.width};
}

Layer::Option option_of(const Padding& padding) {
  if (const auto* word = std::get_if<std::string>(&padding.value)) return *word;
  return option_of(std::get<Size2D>(padding.value));
}

LayerOptions with_activation(LayerOptions options, const std::string& activation) {
  if (!activation.empty()) options["activation"] = activation;
  return options;
}

Layer pool_layer(const std::string& type, Size2D size, Size2D stride, Size2D padding) {
  return Layer(type, {{"size", option_of(size)}, {"stride", option_of(stride)}, {"padding", option_of(padding)}});
}

void add_list(Layer& layer, const std::string& name, const std::vector<Layer>& list) {
  config::LayerSpec spec = Internals::spec_of(layer);
  spec.lists.push_back({name, {}});
  for (const Layer& nested : list) spec.lists.back().second.push_back(Internals::spec_of(nested));
  Internals::describe(layer, std::move(spec));
}

}  // namespace

Layer::Layer(const std::string& type, const LayerOptions& options) {
  Internals::describe(*this, {.type = type, .options = options});
}

Layer Layer::named(const std::string& name) const {
  config::LayerSpec spec = description_->spec;
  spec.name = name;
  Layer copy = *this;
  Internals::describe(copy, std::move(spec));
  return copy;
}

Layer Layer::from(const std::vector<std::string>& names) const {
  config::LayerSpec spec = description_->spec;
  spec.from = names;
  Layer copy = *this;
  Internals::describe(copy, std::move(spec));
  return copy;
}

Layer Conv2D(int filters, Size2D kernel, const Conv2DOptions& options) {
  return Layer("conv", with_activation({{"filters", filters},
                                        {"kernel", option_of(kernel)},
                                        {"stride", option_of(options.stride)},
                                        {"padding", option_of(options.padding)},
                                        {"dilation", option_of(options.dilation)},
                                        {"groups", options.groups},
                                        {"bias", options.bias},
                                        {"init", options.init},
                                        {"algorithm", options.algorithm}},
                                       options.activation));
}

Layer Conv2DTranspose(int filters, Size2D kernel, const Conv2DTransposeOptions& options) {
  return Layer("conv_transpose", with_activation({{"filters", filters},
                                                  {"kernel", option_of(kernel)},
                                                  {"stride", option_of(options.stride)},
                                                  {"padding", option_of(options.padding)},
                                                  {"output_padding", option_of(options.output_padding)},
                                                  {"bias", options.bias},
                                                  {"init", options.init}},
                                                 options.activation));
}

Layer UpSampling2D(Size2D scale, const std::string& mode) {
  return Layer("upsample", {{"scale", option_of(scale)}, {"mode", mode}});
}

Layer Dense(int units, const DenseOptions& options) {
  return Layer("dense",
               with_activation({{"units", units}, {"bias", options.bias}, {"init", options.init}}, options.activation));
}

Layer MaxPool2D(Size2D size) { return MaxPool2D(size, size); }

Layer MaxPool2D(Size2D size, Size2D stride, Size2D padding) { return pool_layer("max_pool", size, stride, padding); }

Layer AvgPool2D(Size2D size) { return AvgPool2D(size, size); }

Layer AvgPool2D(Size2D size, Size2D stride, Size2D padding) { return pool_layer("avg_pool", size, stride, padding); }

Layer GlobalAvgPool2D() { return Layer("global_avg_pool"); }

Layer Flatten() { return Layer("flatten"); }

Layer BatchNorm(double eps, double momentum, bool scale) {
  LayerOptions options{{"eps", eps}, {"momentum", momentum}};
  if (!scale) options["scale"] = false;  // older versions can load a model that does not name it
  return Layer("batch_norm", options);
}

Layer GroupNorm(int groups, double eps) { return Layer("group_norm", {{"groups", groups}, {"eps", eps}}); }

Layer LayerNorm(double eps) { return Layer("layer_norm", {{"eps", eps}}); }

Layer SelfAttention(int heads) { return Layer("attention", {{"heads", heads}}); }

Layer PositionEmbedding() { return Layer("position_embedding"); }

Layer ChannelScale(double init) { return Layer("scale", {{"init", init}}); }

Layer Activation(const std::string& function) { return Layer(function); }

Layer Dropout(double rate) { return Layer("dropout", {{"rate", rate}}); }

Layer DropPath(double rate) { return Layer("drop_path", {{"rate", rate}}); }

Layer Residual(const std::vector<Layer>& body, const std::vector<Layer>& shortcut) {
  Layer layer("residual");
  add_list(layer, "body", body);
  if (!shortcut.empty()) add_list(layer, "shortcut", shortcut);
  return layer;
}

Layer Concat(const std::vector<std::vector<Layer>>& branches) {
  Layer layer("concat");
  for (size_t index = 0; index < branches.size(); ++index) {
    add_list(layer, "branches." + std::to_string(index), branches[index]);
  }
  return layer;
}

}  // namespace convoy
