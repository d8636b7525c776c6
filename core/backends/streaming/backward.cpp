#include "core/backends/op_run.hpp"
#include "core/backends/streaming/finish.hpp"
#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"

namespace convoy::backends::streaming {
namespace {

// How kernels/streaming/backward.cl finds its gradient.
struct GradientSource {
  ValueId dy = no_value, addend = no_value;
  const PoolGradient* pool = nullptr;
  const ActivateGradient* activate = nullptr;
};

// What it does with it.
struct GradientUses {
  ValueId stored = no_value;
  const NormalizeSums* sums = nullptr;
  const NormalizeGradient* normalize = nullptr;
};

struct BackwardRun {
  size_t count = 0;
  Extent extent;
  GradientSource source;
  GradientUses uses;
};

BackwardRun match_backward(const Site& site) {
  BackwardRun match;
  GradientSource& source = match.source;
  GradientUses& uses = match.uses;
  OpRun run(site);
  if (const auto* pool = run.next<PoolGradient>(); pool != nullptr && streams(site, pool->shape)) {
    source.pool = run.pass(&PoolGradient::dy, &PoolGradient::dx);
  } else {
    source.addend = run.add();
  }
  source.activate = run.pass(&ActivateGradient::dy, &ActivateGradient::dx);
  const bool computed = run.count() > 0;
  uses.sums = run.read(&NormalizeSums::dy);
  uses.normalize = run.read(&NormalizeGradient::dy);
  source.dy = run.first_input();
  match.count = run.count();
  // Storing a sum of two tensors costs no more than reading both a second time.
  const bool read_again = source.addend != no_value && uses.sums != nullptr && uses.normalize != nullptr;
  if (computed && (site.escapes(run.tip(), match.count) || read_again)) uses.stored = run.tip();

  if (uses.sums != nullptr || uses.normalize != nullptr) {
    match.extent = uses.sums != nullptr ? uses.sums->extent : uses.normalize->extent;
  } else if (source.pool != nullptr || source.activate != nullptr) {
    match.extent = source.pool != nullptr ? source.pool->shape.input : source.activate->extent;
  } else {
    match.count = 0;
  }
  return match;
}

void add_backward_pass(Recipe& recipe, const Site& site, const Tuning& tuning, const Extent& extent,
                       const GradientSource& source, const GradientUses& uses) {
  const NormalizeSums* sums = uses.sums;
  const NormalizeGradient* normalize = uses.normalize;
  const Tensor mask = tensor_of(source.activate, &ActivateGradient::mask);
  // The sums go up the rows and the pass after them comes down, starting on what is still in the cache.
  KernelLaunch launch =
      launch_pass(site,
                  {"streaming/backward.cl", "stream_backward", extent,
                   source.pool != nullptr ? &source.pool->shape : nullptr, sums != nullptr, sums == nullptr},
                  tuning);
  launch.source.define("ADD", source.addend != no_value)
      .define("ACTIVATION", activation_code(source.activate))
      .define("READ_MASK", mask.id != no_value)
      .define("STORE_GRADIENT", uses.stored != no_value)
      .define("SUMS", sums != nullptr)
      .define("NORMALIZE", normalize != nullptr);
  add_arguments(launch, {Tensor{source.dy}, Tensor{source.addend}, tensor_of(source.pool, &PoolGradient::choice), mask,
                         tensor_of(source.activate, &ActivateGradient::saved), Tensor{uses.stored}});
  PartialSums partial;
  if (sums != nullptr) {
    partial = allocate_partial_sums(recipe, static_cast<int64_t>(launch.grid.groups[1]), extent.channels);
    add_arguments(launch, {Tensor{sums->x}, Tensor{sums->moments}, static_cast<float>(sums->eps), partial.memory});
  } else {
    add_arguments(launch,
                  {tensor_of(normalize, &NormalizeGradient::x), tensor_of(normalize, &NormalizeGradient::moments),
                   static_cast<float>(normalize != nullptr ? normalize->eps : 0), Tensor{}});
  }
  add_arguments(launch, {tensor_of(normalize, &NormalizeGradient::scale),
                         tensor_of(normalize, &NormalizeGradient::sums), tensor_of(normalize, &NormalizeGradient::dx),
                         static_cast<uint32_t>(extent.pixels()), Tensor{site.graph.state}});
  recipe.launches.emplace_back(std::move(launch));
  if (sums != nullptr) finish_normalize_sums(recipe, site, *sums, partial, true);
}

}  // namespace

size_t covers_backward(const Site& site) {
  const BackwardRun match = match_backward(site);
  const bool masks = tensor_of(match.source.activate, &ActivateGradient::mask).id != no_value;
  return streams(site, match.extent) && (!masks || fills_chunks(match.extent)) ? match.count : 0;
}

Recipe build_backward(const Site& site, const Tuning& tuning) {
  const BackwardRun match = match_backward(site);
  const GradientUses& uses = match.uses;
  Recipe recipe;
  if (uses.sums == nullptr || uses.normalize == nullptr) {
    add_backward_pass(recipe, site, tuning, match.extent, match.source, uses);
    return recipe;
  }
  add_backward_pass(recipe, site, tuning, match.extent, match.source, {.stored = uses.stored, .sums = uses.sums});
  add_backward_pass(recipe, site, tuning, match.extent,
                    uses.stored != no_value ? GradientSource{.dy = uses.stored} : match.source,
                    {.normalize = uses.normalize});
  return recipe;
}

}  // namespace convoy::backends::streaming
