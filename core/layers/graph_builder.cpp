#include "core/layers/graph_builder.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"

namespace convoy::layers {

GraphBuilder::GraphBuilder(std::vector<ir::Parameter> parameters, const GraphOptions& options, bool training)
    : graph_{.storage_type = options.storage_type, .samples = options.samples, .parameters = std::move(parameters)},
      options_(options),
      training_(training) {
  if (options.samples < 1) {
    throw base::InputError(fmt::format("a micro-batch needs at least one sample, not {}", options.samples));
  }
}

ir::Extent GraphBuilder::extent(base::ImageShape shape) const {
  return {options_.samples, shape.height, shape.width, shape.channels};
}

ir::ValueId GraphBuilder::activation(base::ImageShape shape) { return per_sample(graph_.storage_type, shape.count()); }

ir::ValueId GraphBuilder::per_sample(base::DType type, int64_t count, ir::Storage storage) {
  // Far above any device's memory, and far enough below 2^63 that sums of sizes in bytes cannot overflow.
  constexpr int64_t most_values = int64_t{1} << 44;
  if (count > most_values / options_.samples) {
    throw base::InputError(
        fmt::format("{} samples of {} values each fit no device; lower train.micro_batch", options_.samples, count));
  }
  return graph_.add({type, count * options_.samples, storage});
}

ir::ValueId GraphBuilder::reals(int64_t count, ir::Storage storage) {
  return graph_.add({graph_.real_type(), count, storage});
}

ir::ValueId GraphBuilder::master(int parameter) { return view_of(parameter, ir::Storage::master, graph_.real_type()); }

ir::ValueId GraphBuilder::operand(int parameter) {
  return view_of(parameter, ir::Storage::operand, graph_.storage_type);
}

ir::ValueId GraphBuilder::gradient(int parameter) {
  if (parameter != no_parameter && graph_.parameters[parameter].frozen) return ir::no_value;
  return view_of(parameter, ir::Storage::gradient, graph_.real_type());
}

ir::ValueId GraphBuilder::view_of(int parameter, ir::Storage storage, base::DType type) {
  if (parameter == no_parameter) return ir::no_value;
  const auto [view, is_new] = views_.try_emplace({parameter, storage});
  if (is_new) {
    const ir::Parameter& declared = graph_.parameters[parameter];
    const bool has_sample_count =
        storage == ir::Storage::gradient && declared.role == ir::ParameterRole::running_statistic;
    view->second = graph_.add({type, declared.count() + (has_sample_count ? 1 : 0), storage, parameter});
  }
  return view->second;
}

}  // namespace convoy::layers
