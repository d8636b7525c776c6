#include <numeric>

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

// Channels from `first` of a tensor that is added to a norm's dx.
struct EarlierGradient {
  ValueId tensor = no_value;
  int channels = 0, first = 0;
};

struct BackwardRun {
  size_t count = 0;
  Extent extent;
  GradientSource source;
  ValueId stored = no_value;
  const NormalizeSums* sums = nullptr;
  const NormalizeGradient* normalize = nullptr;
  const GroupNormalizeGradient* group = nullptr;
  EarlierGradient earlier;
  ValueId dx = no_value;  // the norm's, or its sum with `earlier`
};

// `gradient` is what the run itself reads or finds before the norm.
void match_accumulation(const Site& site, BackwardRun& match, ValueId gradient) {
  const auto* slice = site.op<SliceChannels>(match.count);
  const size_t count = match.count + (slice != nullptr ? 2 : 1);
  const auto* add = site.op<Add>(count - 1);
  if (add == nullptr || (add->a == match.dx) == (add->b == match.dx) || site.escapes(match.dx, count)) return;
  EarlierGradient earlier{add->a == match.dx ? add->b : add->a, match.extent.channels};
  if (slice != nullptr) {
    if (slice->part != earlier.tensor || slice->extent != match.extent || site.escapes(slice->part, count)) return;
    earlier = {slice->whole, slice->whole_channels, slice->first};
  }
  const int width = std::gcd(match.extent.channels, 8);
  if (earlier.tensor == gradient || earlier.tensor == match.dx || earlier.channels % width != 0 ||
      earlier.first % width != 0 || site.value(earlier.tensor).count >= int64_t{1} << 32) {
    return;
  }
  match.count = count;
  match.earlier = earlier;
  match.dx = add->y;
}

BackwardRun match_backward(const Site& site) {
  BackwardRun match;
  GradientSource& source = match.source;
  OpRun run(site);
  if (const auto* pool = run.next<PoolGradient>(); pool != nullptr && streams(site, pool->shape)) {
    source.pool = run.pass(&PoolGradient::dy, &PoolGradient::dx);
  }
  source.addend = run.add();
  source.activate = run.pass(&ActivateGradient::dy, &ActivateGradient::dx);
  const bool computed = run.count() > 0;
  if (const auto* group = run.next<GroupNormalizeGradient>(); group != nullptr && streams_by_sample(group->extent)) {
    match.group = run.read(&GroupNormalizeGradient::dy);
  } else {
    match.sums = run.read(&NormalizeSums::dy);
    match.normalize = run.read(&NormalizeGradient::dy);
  }
  source.dy = run.first_input();
  match.count = run.count();
  // Storing a sum of two tensors costs no more than reading both a second time.
  const bool two_passes = match.group != nullptr || (match.sums != nullptr && match.normalize != nullptr);
  const bool adds_two = source.addend != no_value && source.pool == nullptr;
  if (computed && (site.escapes(run.tip(), match.count) || (two_passes && adds_two))) match.stored = run.tip();

  if (match.group != nullptr) {
    match.extent = match.group->extent;
    match.dx = match.group->dx;
  } else if (match.sums != nullptr || match.normalize != nullptr) {
    match.extent = match.sums != nullptr ? match.sums->extent : match.normalize->extent;
    match.dx = tensor_of(match.normalize, &NormalizeGradient::dx).id;
  } else if (source.pool != nullptr || source.activate != nullptr) {
    match.extent = source.pool != nullptr ? source.pool->shape.input : source.activate->extent;
  } else {
    match.count = 0;
  }
  if (match.dx != no_value) match_accumulation(site, match, run.tip());
  return match;
}

// What one launch does with the gradient that it finds.
struct GradientUses {
  ValueId stored = no_value;
  ValueId x = no_value, moments = no_value;
  double eps = 0;
  bool sums = false;
  ValueId scale = no_value;  // set to find dx
  Argument totals = Tensor{};
};

template <typename Norm>
GradientUses uses_for(const Norm& op) {
  return {.x = op.x, .moments = op.moments, .eps = op.eps};
}

bool unpools_squares(const PoolGradient* pool, const Extent& extent) {
  if (pool == nullptr || pool->shape.input != extent) return false;
  const Window& window = pool->shape.window;
  return window.stride_h == 2 && window.stride_w == 2 && window.height <= 4 && window.width <= 4;
}

PartialSums add_backward_pass(Recipe& recipe, const Site& site, const Tuning& tuning, const BackwardRun& match,
                              const GradientSource& source, const GradientUses& uses) {
  const Tensor mask = tensor_of(source.activate, &ActivateGradient::mask);
  // The sums go up the rows and the pass after them comes down, starting on what is still in the cache.
  const Pass pass{.file = "streaming/backward.cl",
                  .kernel = "stream_backward",
                  .extent = match.extent,
                  .pool = source.pool != nullptr ? &source.pool->shape : nullptr,
                  .sums = uses.sums,
                  .descending = !uses.sums,
                  .groups = match.group != nullptr ? match.group->groups : 0,
                  .side = unpools_squares(source.pool, match.extent) ? 2 : 1,
                  .may_finish = uses.sums && match.sums != nullptr};
  const NormalizeSums* finished = finishes_sums(site, pass) ? match.sums : nullptr;
  const bool normalizes = uses.scale != no_value;
  const EarlierGradient earlier = normalizes ? match.earlier : EarlierGradient{};
  KernelLaunch launch = launch_pass(site, pass, tuning);
  launch.source.define("ADD", source.addend != no_value)
      .define("ACTIVATION", activation_code(source.activate))
      .define("READ_MASK", mask.id != no_value)
      .define("STORE_GRADIENT", uses.stored != no_value)
      .define("SUMS", uses.sums)
      .define("NORMALIZE", normalizes)
      .define("ACCUMULATE", earlier.tensor != no_value);
  PartialSums partial;
  if (uses.sums)
    partial = allocate_partial_sums(recipe, static_cast<int64_t>(launch.grid.groups[1]), match.extent.channels);
  add_arguments(launch, {Tensor{source.dy},
                         Tensor{source.addend},
                         tensor_of(source.pool, &PoolGradient::choice),
                         mask,
                         tensor_of(source.activate, &ActivateGradient::saved),
                         Tensor{uses.stored},
                         Tensor{uses.x},
                         Tensor{uses.moments},
                         static_cast<float>(uses.eps),
                         uses.sums ? Argument{partial.memory} : Tensor{},
                         Tensor{uses.scale},
                         uses.totals,
                         Tensor{normalizes ? match.dx : no_value},
                         static_cast<uint32_t>(pass.sample_rows()),
                         Tensor{site.graph.state},
                         Tensor{earlier.tensor},
                         earlier.channels / pass.width(),
                         earlier.first / pass.width(),
                         counters_if(finished != nullptr),
                         tensor_of(finished, &NormalizeSums::sums),
                         tensor_of(finished, &NormalizeSums::dscale),
                         tensor_of(finished, &NormalizeSums::dshift)});
  recipe.launches.emplace_back(std::move(launch));
  if (pass.may_finish && finished == nullptr) finish_normalize_sums(recipe, site, *match.sums, partial, true);
  return partial;
}

}  // namespace

size_t covers_backward(const Site& site) {
  const BackwardRun match = match_backward(site);
  const bool masks = tensor_of(match.source.activate, &ActivateGradient::mask).id != no_value;
  return streams(site, match.extent) && (!masks || fills_chunks(match.extent)) ? match.count : 0;
}

Recipe build_backward(const Site& site, const Tuning& tuning) {
  const BackwardRun match = match_backward(site);
  Recipe recipe;
  GradientUses last;
  if (match.normalize != nullptr) {
    last = uses_for(*match.normalize);
    last.scale = match.normalize->scale;
    last.totals = Tensor{match.normalize->sums};
  }
  if (match.sums == nullptr && match.group == nullptr) {
    last.stored = match.stored;
    add_backward_pass(recipe, site, tuning, match, match.source, last);
    return recipe;
  }
  GradientUses first = match.group != nullptr ? uses_for(*match.group) : uses_for(*match.sums);
  first.stored = match.stored;
  first.sums = true;
  const PartialSums partial = add_backward_pass(recipe, site, tuning, match, match.source, first);
  if (match.group != nullptr) {
    last = uses_for(*match.group);
    last.scale = match.group->scale;
    last.totals = finish_group_sums(recipe, site, *match.group, partial);
  }
  if (match.dx == no_value) return recipe;
  add_backward_pass(recipe, site, tuning, match,
                    match.stored != no_value ? GradientSource{.dy = match.stored} : match.source, last);
  return recipe;
}

}  // namespace convoy::backends::streaming
