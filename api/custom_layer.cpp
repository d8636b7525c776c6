// A registered layer: the user's element functions, wrapped by kernels/common/custom_layer.cl, as Custom ops.

#include "convoy/custom_layer.hpp"
#include "core/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/layers/layer_table.hpp"

namespace convoy {
namespace {

using ir::no_value;
using ir::ValueId;
using layers::GraphBuilder;

constexpr const char* identifier_rule = "use lower-case letters, digits and _, starting with a letter";

bool is_identifier(const std::string& name) {
  return !name.empty() && name[0] >= 'a' && name[0] <= 'z' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

// Options become constants in capitals, beside those that give the shapes.
bool is_reserved_option(const std::string& name) {
  constexpr std::string_view reserved[] = {"name",         "activation", "input_channels",  "input_height",
                                           "input_width",  "input_size", "output_channels", "output_height",
                                           "output_width", "output_size"};
  return std::ranges::count(reserved, name) > 0;
}

std::string in_capitals(std::string name) {
  for (char& letter : name) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return name;
}

class RegisteredLayer : public layers::Layer {
 public:
  RegisteredLayer(const layers::Setting& setting, const CustomLayer& definition)
      : layers::Layer(setting), type_(definition.type), user_source_(definition.source) {
    for (const auto& option : definition.options) options_[option.first] = setting.real(option.first);
    if (definition.output_shape) set_output(setting, definition.output_shape(input.sizes(), options_));
    if (!definition.weights) return;
    for (const CustomLayer::Weight& weight : definition.weights(input.sizes(), options_)) declare(setting, weight);
  }

  ValueId forward(GraphBuilder& builder, ValueId x) override {
    x_ = as_reals(builder, input.stored, x);
    return run_over(builder, "convoy_forward", {x_}, output.stored);
  }

  ValueId backward(GraphBuilder& builder, ValueId dy) override {
    const std::vector<ValueId> inputs{x_, as_reals(builder, output.stored, dy)};
    for (const Weight& weight : weights_) {
      const ValueId gradient = builder.gradient(weight.parameter);
      if (gradient != no_value) run(builder, "convoy_gradient_of_" + weight.name, inputs, gradient);
    }
    return input.differentiable ? run_over(builder, "convoy_backward", inputs, input.stored) : no_value;
  }

  std::string to_onnx(layers::OnnxBuilder& /*onnx*/, const std::string& /*x*/) const override {
    throw base::InputError(fmt::format("layer {} ({}): a custom layer has no ONNX form", path, type_));
  }

 private:
  struct Weight {
    std::string name;
    int parameter = 0;
  };

  void set_output(const layers::Setting& setting, const Shape& sizes) {
    if (sizes.size() != 1 && sizes.size() != 3) {
      setting.fail(fmt::format("its output_shape gave {}, not [channels, height, width] or [features]",
                               base::format_shape(sizes)));
    }
    output.flat = sizes.size() == 1;
    output.stored = setting.output_shape(sizes[0], output.flat ? 1 : sizes[1], output.flat ? 1 : sizes[2]);
  }

  void declare(const layers::Setting& setting, const CustomLayer::Weight& weight) {
    if (!is_identifier(weight.name))
      setting.fail(fmt::format("a weight cannot be called '{}'; {}", weight.name, identifier_rule));
    if (weight.shape.empty()) setting.fail(fmt::format("its weight '{}' has no shape; use {{1}}", weight.name));
    const auto role = weight.shape.size() > 1 ? ir::ParameterRole::weight : ir::ParameterRole::bias_or_norm;
    const layers::Start start{layers::Start::Noise::normal, weight.mean, weight.deviation};
    weights_.push_back({weight.name, setting.declare({weight.name, weight.shape, role}, start)});
  }

  // Only the kernels that this graph runs, so that a layer for inference needs no backward.
  std::string source(GraphBuilder& builder) const {
    const bool f64 = builder.graph().real_type() == base::DType::f64;
    std::string options, parameters, arguments, gradient_kernels;
    for (const auto& [name, value] : options_) {
      options += fmt::format("#define {} ({:.17e}{})\n", in_capitals(name), value, f64 ? "" : "f");
    }
    for (const Weight& weight : weights_) {
      parameters += fmt::format(", global const real* weight_{}", weight.name);
      arguments += fmt::format(", weight_{}", weight.name);
      if (builder.training() && !builder.graph().parameters[weight.parameter].frozen) {
        gradient_kernels += fmt::format("GRADIENT_KERNEL(convoy_gradient_of_{0}, {0}_gradient)\n", weight.name);
      }
    }
    return fmt::format(
        "#define STORAGE_F64 {:d}\n#include \"common/types.cl\"\n#include \"common/step_state.cl\"\n{}{}{}"
        "#line 1 \"{}\"\n{}\n#define WEIGHT_PARAMETERS {}\n#define WEIGHT_ARGUMENTS {}\n#define WITH_BACKWARD {:d}\n"
        "#include \"common/custom_layer.cl\"\n{}",
        f64, layers::shape_defines("INPUT", input.stored), layers::shape_defines("OUTPUT", output.stored), options,
        type_, user_source_, parameters, arguments, builder.training() && input.differentiable, gradient_kernels);
  }

  void run(GraphBuilder& builder, const std::string& kernel, std::vector<ValueId> inputs, ValueId result) const {
    for (const Weight& weight : weights_) inputs.push_back(builder.master(weight.parameter));
    emit(builder, ir::Custom{type_, source(builder), kernel, builder.graph().values[result].count, inputs, {result}});
  }

  // Returns the result in the graph's storage type.
  ValueId run_over(GraphBuilder& builder, const std::string& kernel, const std::vector<ValueId>& inputs,
                   base::ImageShape shape) const {
    const ValueId result = builder.per_sample(builder.graph().real_type(), shape.count());
    run(builder, kernel, inputs, result);
    return converted(builder, shape, result, builder.graph().storage_type);
  }

  ValueId as_reals(GraphBuilder& builder, base::ImageShape shape, ValueId from) const {
    return converted(builder, shape, from, builder.graph().real_type());
  }

  ValueId converted(GraphBuilder& builder, base::ImageShape shape, ValueId from, base::DType type) const {
    if (builder.graph().values[from].type == type) return from;
    const ValueId to = builder.per_sample(type, shape.count());
    emit(builder, ir::Convert{ir::Convert::Order::keep, builder.extent(shape), from, to});
    return to;
  }

  std::string type_, user_source_;
  CustomLayer::Options options_;
  std::vector<Weight> weights_;
  ValueId x_ = no_value;
};

}  // namespace

void register_layer(const CustomLayer& layer) {
  if (!is_identifier(layer.type)) {
    throw base::InputError(
        fmt::format("register_layer: a type cannot be called '{}'; {}", layer.type, identifier_rule));
  }
  layers::LayerRules rules{layer.type};
  for (const auto& [name, fallback] : layer.options) {
    if (!is_identifier(name) || is_reserved_option(name)) {
      throw base::InputError(
          fmt::format("register_layer: an option of {} cannot be called '{}'; {}", layer.type, name,
                      is_identifier(name) ? "Convoy uses that name, so choose another" : identifier_rule));
    }
    rules.options.push_back({.name = name, .type = layers::OptionType::real, .fallback = fallback});
  }
  const auto make = [layer](const layers::Setting& setting) {
    return std::make_unique<RegisteredLayer>(setting, layer);
  };
  layers::register_layer_type({rules, layers::Takes::ordered, make});
}

}  // namespace convoy
