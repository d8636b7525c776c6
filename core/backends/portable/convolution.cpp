#include "core/backends/portable/convolution.hpp"

#include <algorithm>

#include "core/backends/op_run.hpp"

namespace convoy::backends::portable {
namespace {

void take_elementwise(OpRun& run, const Fusions& fusions, Convolution& found) {
  Epilogue& epilogue = found.epilogue;
  epilogue.addend = run.add();
  const bool mask_fits = fusions.mask && found.result().channels % 8 == 0;
  if (const auto* next = run.next<Activate>(); next != nullptr && next->mask != no_value && !mask_fits) return;
  if (const auto* activate = run.pass(&Activate::x, &Activate::y)) {
    epilogue.activation = activate->function;
    epilogue.mask = activate->mask;
  } else if (const auto* gradient = run.pass(&ActivateGradient::dy, &ActivateGradient::dx)) {
    epilogue.activation_gradient = gradient->function;
    epilogue.saved = gradient->saved;
    epilogue.mask = gradient->mask;
  }
}

}  // namespace

void Epilogue::define_in(runtime::ProgramSource& source) const {
  source.define("ADDS_BIAS", bias != no_value).define("ADDS_TENSOR", addend != no_value);
  source.define("ACTIVATES", activation.has_value()).define("ACTIVATES_GRADIENT", activation_gradient.has_value());
  source.define("ACTIVATION", static_cast<int>(activation.value_or(activation_gradient.value_or(Activation::relu))));
  source.define("USES_MASK", mask != no_value);
}

runtime::ProgramSource Convolution::program(const std::string& file) const {
  runtime::ProgramSource source{.file = "portable/" + file};
  source.define("STORAGE_BF16", type == base::DType::bf16).define("STORAGE_F16", type == base::DType::f16);
  source.define("PASS_FORWARD", pass == Pass::forward).define("PASS_DATA_GRADIENT", pass == Pass::data_gradient);
  source.define("PASS_WEIGHT_GRADIENT", pass == Pass::weight_gradient);
  epilogue.define_in(source);
  return source;
}

std::optional<Convolution> find_convolution(const Site& site, const Fusions& fusions) {
  const base::DType type = site.graph.storage_type;
  if (type == base::DType::f64) return std::nullopt;
  if (const auto* op = site.op<ConvWeightGradient>()) {
    return Convolution{Pass::weight_gradient, op->shape, Tensor{op->dy}, Tensor{op->x},
                       {Tensor{op->dweight}}, op->dbias, nullptr,        type};
  }

  OpRun run(site);
  Convolution found;
  if (const auto* forward = run.pass(&Convolve::x, &Convolve::y)) {
    found = {Pass::forward, forward->shape, Tensor{forward->x}, Tensor{forward->weight}, {.bias = forward->bias}};
  } else if (const auto* backward = run.pass(&ConvDataGradient::dy, &ConvDataGradient::dx)) {
    found = {Pass::data_gradient, backward->shape, Tensor{backward->dy}, Tensor{backward->weight}};
  } else {
    return std::nullopt;
  }
  if (fusions.elementwise) take_elementwise(run, fusions, found);
  const auto* moments = run.next<Moments>();
  if (fusions.moments && found.pass == Pass::forward && moments != nullptr && moments->extent == found.shape.output) {
    found.moments = run.read(&Moments::x);
  }
  found.epilogue.result = Tensor{run.tip()};
  found.type = type;
  found.op_count = run.count();
  return found;
}

bool fits_short_index(const ConvShape& shape) {
  return fits_short_index(std::max({shape.input.count(), shape.output.count(), shape.weight_count()}));
}

bool is_gpu(const Site& site) { return site.target.device.kind != runtime::DeviceKind::cpu; }

int units_to_fill(const Target& target) {
  constexpr int large_gpu = 128;
  return target.deterministic ? large_gpu : target.device.compute_units;
}

int streaming_group_size(const runtime::Abilities& device) { return device.power_of_two_group(128); }

}  // namespace convoy::backends::portable
