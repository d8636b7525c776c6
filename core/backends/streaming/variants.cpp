#include <algorithm>

#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"

namespace convoy::backends {
namespace streaming {
namespace {

// Tensor cores read the parts of attention's input in place.
bool is_no_join_for_attention(const Site& site) {
  const auto covers_more = [&](const Variant& variant) { return variant.covers(site) > 1; };
  return site.op<JoinChannels>() == nullptr || std::ranges::none_of(matrix_variants(), covers_more);
}

constexpr Variant table[] = {
    {"pooled_stem", covers_pooled_stem, build_pooled_stem},
    {"pooled_stem_gradient", covers_pooled_stem_gradient, build_pooled_stem_gradient},
    {"classifier", covers_classifier, build_classifier},
    {"folded_norm", covers_folded_norm, build_folded_norm},
    {"stream_layer_norm", covers_layer_norm, build_layer_norm},
    {"stream_softmax", covers_softmax, build_softmax},
    {"stream_resample", covers_resample, build_resample},
    {"stream_chain", covers_chain, build_chain, chain_tunings},
    {"stream_backward", covers_backward, build_backward, span_tunings},
    {"stream_forward", covers_forward, build_forward, span_tunings, {}, is_no_join_for_attention},
    {"stream_moments", covers_moments, build_moments, span_tunings},
};

}  // namespace
}  // namespace streaming

std::span<const Variant> streaming_variants() { return streaming::table; }

}  // namespace convoy::backends
