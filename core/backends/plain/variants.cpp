#include "core/backends/plain/recipes.hpp"

namespace convoy::backends {
namespace {

template <typename T>
constexpr Variant plain_variant(std::string_view name,
                                config::ConvAlgorithm algorithm = config::ConvAlgorithm::automatic) {
  return {.name = name,
          .covers = [](const Site& site) -> size_t { return site.op<T>() ? 1 : 0; },
          .build =
              [](const Site& site, const Tuning&) {
                Recipe recipe;
                plain::append(recipe, site, *site.op<T>());
                return recipe;
              },
          .algorithm = algorithm};
}

}  // namespace

std::span<const Variant> plain_variants() {
  static constexpr Variant variants[] = {
      plain_variant<Convolve>("direct_forward", config::ConvAlgorithm::direct),
      plain_variant<ConvDataGradient>("direct_data_gradient", config::ConvAlgorithm::direct),
      plain_variant<ConvWeightGradient>("direct_weight_gradient", config::ConvAlgorithm::direct),
      plain_variant<Activate>("plain_activate"),
      plain_variant<ActivateGradient>("plain_activate_gradient"),
      plain_variant<Add>("plain_add"),
      plain_variant<Pool>("plain_pool"),
      plain_variant<PoolGradient>("plain_pool_gradient"),
      plain_variant<Moments>("plain_moments"),
      plain_variant<LoadMoments>("plain_load_moments"),
      plain_variant<Normalize>("plain_normalize"),
      plain_variant<NormalizeSums>("plain_normalize_sums"),
      plain_variant<NormalizeGradient>("plain_normalize_gradient"),
      plain_variant<FoldNormalization>("plain_fold_normalization"),
      plain_variant<GroupNormalize>("plain_group_normalize"),
      plain_variant<GroupNormalizeGradient>("plain_group_normalize_gradient"),
      plain_variant<Softmax>("plain_softmax"),
      plain_variant<SoftmaxGradient>("plain_softmax_gradient"),
      plain_variant<Dropout>("plain_dropout"),
      plain_variant<SliceChannels>("plain_slice_channels"),
      plain_variant<JoinChannels>("plain_join_channels"),
      plain_variant<Convert>("plain_convert"),
      plain_variant<CrossEntropy>("plain_cross_entropy"),
      plain_variant<SquaredError>("plain_squared_error"),
      plain_variant<Custom>("plain_custom"),
  };
  return variants;
}

}  // namespace convoy::backends
