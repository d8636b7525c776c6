#include <algorithm>

#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"

namespace convoy::backends {
namespace streaming {
namespace {

// The tensor cores' loaders can read a join's parts in place, and can apply a norm's gradient.
bool is_not_for_a_loader(const Site& site) {
  const auto covers_more = [&](const Variant& variant) { return variant.covers(site) > 1; };
  const bool may_be = site.op<JoinChannels>() != nullptr || site.op<NormalizeGradient>() != nullptr;
  return !may_be || std::ranges::none_of(matrix_variants(), covers_more);
}

constexpr Variant table[] = {
    {"pooled_stem", covers_pooled_stem, build_pooled_stem},
    {"pooled_stem_gradient", covers_pooled_stem_gradient, build_pooled_stem_gradient},
    {"classifier", covers_classifier, build_classifier},
    {"stream_cross_entropy", covers_cross_entropy, build_cross_entropy},
    {"stream_pixel_loss", covers_pixel_loss, build_pixel_loss},
    {"folded_norm", covers_folded_norm, build_folded_norm},
    {"stream_layer_norm", covers_layer_norm, build_layer_norm},
    {"stream_softmax", covers_softmax, build_softmax},
    {"stream_resample", covers_resample, build_resample},
    {"stream_chain", covers_chain, build_chain, chain_tunings},
    {"stream_backward", covers_backward, build_backward, span_tunings, {}, is_not_for_a_loader},
    {"stream_forward", covers_forward, build_forward, span_tunings, {}, is_not_for_a_loader},
    {"stream_moments", covers_moments, build_moments, span_tunings},
};

}  // namespace
}  // namespace streaming

std::span<const Variant> streaming_variants() { return streaming::table; }

}  // namespace convoy::backends
