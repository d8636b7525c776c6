// A registered layer: the user's element functions, wrapped by kernels/common/custom_layer.cl, as Custom ops.

#include "convoy/custom_layer.hpp"
#include "core/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/ir/backward.hpp"
#include "core/ir/ops/convert.hpp"
#include "core/ir/ops/custom.hpp"
#include "core/layers/layer_table.hpp"

namespace convoy {
namespace {

using ir::ValueId;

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

class RegisteredLayer {
 public:
  RegisteredLayer(const layers::LayerContext& layer, const CustomLayer& definition)
      : input_(layer.input), output_(layer.input), type_(definition.type), user_source_(definition.source) {
    for (const auto& option : definition.options) options_[option.first] = layer.real(option.first);
    if (definition.output_shape) set_output(layer, definition.output_shape(input_.sizes(), options_));
    if (!definition.weights) return;
    for (const CustomLayer::Weight& weight : definition.weights(input_.sizes(), options_)) declare(layer, weight);
  }

  const layers::TensorInfo& output() const { return output_; }

  ValueId lower(ir::Builder& builder, ValueId stored_x) const {
    const ValueId x = converted(builder, input_.stored, stored_x, builder.graph.real_type());
    ir::Custom forward = kernel_op(builder, "convoy_forward", {x}, reals_for(builder, output_), {});
    forward.gradient_rule = [*this, x](ir::Backward& pass, ValueId dy) { backward(pass, x, dy); };
    return converted(builder, output_.stored, builder.apply(forward), builder.graph.storage_type);
  }

 private:
  // A program has only the kernels that its pass runs, so that a layer for inference needs no backward.
  struct Wanted {
    bool weight_gradients = false, input_gradient = false;
  };
  struct Weight {
    std::string name;
    int parameter = 0;
  };

  void set_output(const layers::LayerContext& layer, const Shape& sizes) {
    if (sizes.size() != 1 && sizes.size() != 3) {
      layer.fail(fmt::format("its output_shape gave {}, not [channels, height, width] or [features]",
                             base::format_shape(sizes)));
    }
    output_.flat = sizes.size() == 1;
    output_.stored = layer.output_shape(sizes[0], output_.flat ? 1 : sizes[1], output_.flat ? 1 : sizes[2]);
  }

  void declare(const layers::LayerContext& layer, const CustomLayer::Weight& weight) {
    if (!is_identifier(weight.name))
      layer.fail(fmt::format("a weight cannot be called '{}'; {}", weight.name, identifier_rule));
    if (weight.shape.empty()) layer.fail(fmt::format("its weight '{}' has no shape; use {{1}}", weight.name));
    const auto role = weight.shape.size() > 1 ? ir::ParameterRole::weight : ir::ParameterRole::bias_or_norm;
    const layers::Initializer start{layers::Initializer::Noise::normal, weight.mean, weight.deviation};
    weights_.push_back({weight.name, layer.declare({weight.name, weight.shape, role}, start)});
  }

  void backward(ir::Backward& pass, ValueId x, ValueId dy) const {
    ir::Builder& builder = pass.builder;
    const Wanted wanted{true, pass.needs(x)};
    for (const Weight& weight : weights_) {
      const ValueId gradient = builder.gradient(weight.parameter);
      if (gradient == ir::no_value) continue;
      builder.apply(kernel_op(builder, "convoy_gradient_of_" + weight.name, {x, dy}, gradient, wanted));
    }
    if (pass.needs(x)) pass.give(x, kernel_op(builder, "convoy_backward", {x, dy}, reals_for(builder, input_), wanted));
  }

  std::string source(const ir::Builder& builder, Wanted wanted) const {
    const bool f64 = builder.graph.real_type() == base::DType::f64;
    std::string options, parameters, arguments, gradient_kernels;
    for (const auto& [name, value] : options_) {
      options += fmt::format("#define {} ({:.17e}{})\n", in_capitals(name), value, f64 ? "" : "f");
    }
    for (const Weight& weight : weights_) {
      parameters += fmt::format(", global const real* weight_{}", weight.name);
      arguments += fmt::format(", weight_{}", weight.name);
      if (wanted.weight_gradients && !builder.graph.parameters[weight.parameter].frozen) {
        gradient_kernels += fmt::format("GRADIENT_KERNEL(convoy_gradient_of_{0}, {0}_gradient)\n", weight.name);
      }
    }
    return fmt::format(
        "#define STORAGE_F64 {:d}\n#include \"common/types.cl\"\n#include \"common/step_state.cl\"\n{}{}{}"
        "#line 1 \"{}\"\n{}\n#define WEIGHT_PARAMETERS {}\n#define WEIGHT_ARGUMENTS {}\n#define WITH_BACKWARD {:d}\n"
        "#include \"common/custom_layer.cl\"\n{}",
        f64, layers::shape_defines("INPUT", input_.stored), layers::shape_defines("OUTPUT", output_.stored), options,
        type_, user_source_, parameters, arguments, wanted.input_gradient, gradient_kernels);
  }

  ir::Custom kernel_op(ir::Builder& builder, const std::string& kernel, std::vector<ValueId> inputs, ValueId result,
                       Wanted wanted) const {
    for (const Weight& weight : weights_) inputs.push_back(builder.master(weight.parameter));
    return {type_, source(builder, wanted), kernel, builder.graph.values[result].count, inputs, {result}};
  }

  static ValueId reals_for(ir::Builder& builder, const layers::TensorInfo& tensor) {
    return builder.per_sample(builder.graph.real_type(), tensor.stored.count());
  }

  static ValueId converted(ir::Builder& builder, base::ImageShape shape, ValueId from, base::DType type) {
    if (builder.graph.values[from].type == type) return from;
    return builder.apply(
        ir::Convert{ir::Convert::Order::keep, builder.extent(shape), from, builder.per_sample(type, shape.count())});
  }

  layers::TensorInfo input_, output_;
  std::string type_, user_source_;
  CustomLayer::Options options_;
  std::vector<Weight> weights_;
};

layers::TensorInfo add_registered_layer(const layers::LayerContext& context, const CustomLayer& definition) {
  const RegisteredLayer layer(context, definition);
  const std::string refusal =
      fmt::format("layer {} ({}): a custom layer has no ONNX form", context.path, definition.type);
  return context.add(
      {{context.input},
       layer.output(),
       [=](ir::Builder& builder, const layers::Values& x) { return layer.lower(builder, x[0]); },
       [=](layers::OnnxBuilder&, const layers::Names&) -> std::string { throw base::InputError(refusal); }});
}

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
  layers::register_layer_type({rules, layers::Takes::ordered, [layer](const layers::LayerContext& context) {
                                 return add_registered_layer(context, layer);
                               }});
}

}  // namespace convoy
