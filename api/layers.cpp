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

LayerOptions pool_options(Size2D size, const PoolOptions& options) {
  return {{"size", option_of(size)},
          {"stride", option_of(options.stride.value_or(size))},
          {"padding", option_of(options.padding)}};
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

Conv2D::Conv2D(int filters, Size2D kernel, const Conv2DOptions& options)
    : Layer("conv", with_activation({{"filters", filters},
                                     {"kernel", option_of(kernel)},
                                     {"stride", option_of(options.stride)},
                                     {"padding", option_of(options.padding)},
                                     {"dilation", option_of(options.dilation)},
                                     {"groups", options.groups},
                                     {"bias", options.bias},
                                     {"init", options.init},
                                     {"algorithm", options.algorithm}},
                                    options.activation)) {}

Dense::Dense(int units, const DenseOptions& options)
    : Layer("dense",
            with_activation({{"units", units}, {"bias", options.bias}, {"init", options.init}}, options.activation)) {}

MaxPool2D::MaxPool2D(Size2D size, const PoolOptions& options) : Layer("max_pool", pool_options(size, options)) {}

AvgPool2D::AvgPool2D(Size2D size, const PoolOptions& options) : Layer("avg_pool", pool_options(size, options)) {}

BatchNorm::BatchNorm(double eps, double momentum) : Layer("batch_norm", {{"eps", eps}, {"momentum", momentum}}) {}

GroupNorm::GroupNorm(int groups, double eps) : Layer("group_norm", {{"groups", groups}, {"eps", eps}}) {}

Dropout::Dropout(double rate) : Layer("dropout", {{"rate", rate}}) {}

Residual::Residual(const std::vector<Layer>& body, const std::vector<Layer>& shortcut) : Layer("residual") {
  add_list(*this, "body", body);
  if (!shortcut.empty()) add_list(*this, "shortcut", shortcut);
}

Concat::Concat(const std::vector<std::vector<Layer>>& branches) : Layer("concat") {
  for (size_t index = 0; index < branches.size(); ++index) {
    add_list(*this, "branches." + std::to_string(index), branches[index]);
  }
}

}  // namespace convoy
