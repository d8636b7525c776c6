// Resampling and its gradient, by kernels/streaming/resample.cl.

#include "core/ir/ops/resample.hpp"

#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"
#include "core/backends/window_defines.hpp"

namespace convoy::backends::streaming {

size_t covers_resample(const Site& site) {
  if (site.graph.storage_type == base::DType::f64) return 0;
  const auto is_short = [](const Operand& operand) { return operand.count < int64_t{1} << 31; };
  return (site.op<Resample>() || site.op<ResampleGradient>()) &&
         std::ranges::all_of(operands_of(site.ops[0]), is_short);
}

Recipe build_resample(const Site& site, const Tuning& /*tuning*/) {
  const auto* forward = site.op<Resample>();
  const ResampleShape& shape = forward != nullptr ? forward->shape : site.op<ResampleGradient>()->shape;
  const Operands operands = operands_of(site.ops.front());
  const int width = std::gcd(shape.input.channels, 8);
  const int64_t pieces = operands[1].count / width;
  runtime::ProgramSource source = streaming_source(site, "streaming/resample.cl");
  source.define("MODE", static_cast<int>(shape.mode))
      .define("WIDTH", width)
      .define("PIECES", shape.input.channels / width);
  define_window(source, shape.input, shape.output, {});
  return {{plain::launch_over(pieces, source, forward != nullptr ? "stream_resample" : "stream_resample_gradient",
                              {Tensor{operands[0].id}, Tensor{operands[1].id}, static_cast<uint32_t>(pieces)},
                              site.target.device.power_of_two_group(256))}};
}

}  // namespace convoy::backends::streaming
