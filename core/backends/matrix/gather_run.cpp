#include "core/backends/matrix/gather_run.hpp"

#include "core/backends/matrix/parts.hpp"
#include "core/backends/op_run.hpp"
#include "core/backends/window_defines.hpp"

namespace convoy::backends::matrix {
namespace {

bool has_chunks(const GatherRun& match) { return match.extent().channels % 8 == 0; }

void match_addend_or_pool(OpRun& run, GatherRun& match) {
  if (!has_chunks(match)) return;
  if (const PoolGradient* spread = run.spread_add(match.extent())) {
    match.addend = spread->dy;
    match.addend_spread = spread->shape.window;
  } else {
    match.addend = run.add();
  }
  const auto* pool = run.next<Pool>();
  if (pool != nullptr && match.forward != nullptr && match.addend == no_value && pool->shape.input == match.extent() &&
      is_halving_max_pool(pool->shape)) {
    match.pool = run.pass(&Pool::x, &Pool::y);
  }
}

void match_activation(const Site& site, OpRun& run, GatherRun& match) {
  const auto* activate = run.next<Activate>();
  if (activate != nullptr && activate->x == run.tip() && gradient_needs_input(activate->function) &&
      site.escapes(activate->x, run.count() + 1) && has_chunks(match)) {
    match.saved = activate->x;
    run.store_tip();
  }
  if (activate != nullptr && (activate->mask == no_value || has_chunks(match))) {
    match.activate = run.pass(&Activate::x, &Activate::y);
  }
  const auto* moments = run.next<Moments>();
  const Extent& stored = match.pool != nullptr ? match.pool->shape.output : match.extent();
  if (moments != nullptr && moments->extent == stored && has_chunks(match)) match.moments = run.read(&Moments::x);
}

void match_gradient(const Site& site, OpRun& run, GatherRun& match) {
  if (!has_chunks(match) || match.pool != nullptr) return;
  const auto* next = run.next<ActivateGradient>();
  if (next != nullptr && gradient_needs_input(next->function) && next->saved != next->dy) {
    match.gradient = run.pass(&ActivateGradient::dy, &ActivateGradient::dx);
    match.saved = tensor_of(match.gradient, &ActivateGradient::saved).id;
    return;
  }
  // A residual that is added after the activation needs the gradient from before it.
  if (next != nullptr && next->dy == run.tip() && next->mask != no_value && site.escapes(next->dy, run.count() + 1) &&
      site.op<NormalizeSums>(run.count() + 1) != nullptr) {
    match.saved = next->dy;
    run.store_tip();
  }
  match.gradient = run.masked_gradient();
  if (const auto* sums = run.next<NormalizeSums>(); sums != nullptr && sums->extent == match.extent()) {
    match.sums = run.read(&NormalizeSums::dy);
  }
}

// A transposed convolution that made one of the parts has its bias's gradient next.
void match_part_sums(const Site& site, GatherRun& match) {
  const auto* sum = site.op<Scatter>(match.count);
  for (const auto* slice : {site.op<SliceChannels>(1), site.op<SliceChannels>(2)}) {
    if (sum == nullptr || sum->y != slice->part || !sum->shape.shared ||
        broadcast_channels(sum->shape) != slice->extent.channels) {
      continue;
    }
    match.summed_part = slice;
    match.part_sums = sum->x;
    ++match.count;
  }
}

bool match_slices(const Site& site, GatherRun& match) {
  const auto *second = site.op<SliceChannels>(1), *first = site.op<SliceChannels>(2);
  if (first == nullptr || second == nullptr) return false;
  const ValueId whole = match.backward->dx;
  const int channels = match.extent().channels, first_channels = first->extent.channels;
  const auto takes = [&](const SliceChannels& slice, int from, int to) {
    return slice.whole == whole && slice.whole_channels == channels && slice.first == from &&
           slice.extent.channels == to - from;
  };
  if (!takes(*first, 0, first_channels) || !takes(*second, first_channels, channels) || site.escapes(whole, 3) ||
      !takes_parts(site.target, site.graph.storage_type, match.shape(), first_channels)) {
    return false;
  }
  match.count = 3;
  match.result = first->part;
  match.second_part = second->part;
  match.first_channels = first_channels;
  match_part_sums(site, match);
  return true;
}

}  // namespace

GatherRun match_gather(const Site& site) {
  GatherRun match;
  OpRun run(site);
  const JoinChannels* join = unstored_join(site);
  if (join != nullptr) run.read(&JoinChannels::whole);
  if (run.next<Convolve>() != nullptr) {
    match.forward = run.pass(&Convolve::x, &Convolve::y);
    match.source = join != nullptr ? join->parts[0] : match.forward->x;
    match.second_part = join != nullptr ? join->parts[1] : no_value;
    match.first_channels = join != nullptr ? join->part_channels[0] : 0;
    match.bias = match.forward->bias;
  } else if (site.op<ConvDataGradient>() != nullptr) {
    match.backward = run.pass(&ConvDataGradient::dy, &ConvDataGradient::dx);
    match.source = match.backward->dy;
    if (match_slices(site, match)) return match;
    match.bias = run.bias(match.extent().channels);
  } else {
    return match;
  }
  match_addend_or_pool(run, match);
  if (run.next<ActivateGradient>() != nullptr || run.next<NormalizeSums>() != nullptr) {
    match_gradient(site, run, match);
  } else {
    match_activation(site, run, match);
  }
  match.count = run.count();
  if (const auto* next = run.next<JoinMoments>(); next != nullptr && match.moments != nullptr &&
                                                  next->second == match.moments->moments &&
                                                  next->first != next->second) {
    match.joined_moments = next;
    ++match.count;
  }
  match.result = run.tip();
  return match;
}

}  // namespace convoy::backends::matrix
