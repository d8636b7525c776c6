#include <mutex>

#include "core/backends/variant.hpp"

namespace convoy::backends {
namespace {

size_t covers_one_op(const Site& /*site*/) { return 1; }

Recipe build_plain(const Site& site, const Tuning& /*tuning*/) {
  Recipe recipe;
  site.ops.front().plain(recipe, site);
  return recipe;
}

}  // namespace

const Variant& plain_variant(const Op& op) {
  static std::mutex mutex;
  static std::map<std::string_view, Variant> variants;
  const auto algorithm = conv_shape_of(op) ? config::ConvAlgorithm::direct : config::ConvAlgorithm::automatic;
  const std::scoped_lock lock(mutex);
  return variants.try_emplace(op.plain_name(), Variant{op.plain_name(), covers_one_op, build_plain, nullptr, algorithm})
      .first->second;
}

bool is_plain(const Variant& variant) { return variant.build == build_plain; }

}  // namespace convoy::backends
