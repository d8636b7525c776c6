#include <algorithm>

#include "core/backends/matrix/passes.hpp"
#include "core/backends/sites.hpp"

namespace convoy::backends {
namespace matrix {
namespace {

// A depthwise convolution uses little of each product, so the portable kernel wins on long windows, on gathered pixels
// that overlap much, and on a weight gradient with idle channels. From an H100's timings.
template <bool slabs>
bool beats_depthwise(const Site& site) {
  if (conv_shape_of(site.ops.front()) == nullptr) return true;
  const ConvShape& shape = *conv_shape_of(site.ops.front());
  const Window& window = shape.window;
  const int channels = shape.groups;
  if (channels != shape.input.channels || channels != shape.output.channels || channels == 1 ||
      std::max(window.height, window.width) > 7)
    return true;
  if (site.op<ConvWeightGradient>() != nullptr)
    return window.taps() <= 9 && 8 * channels >= 7 * base::round_up(channels, 64);
  return slabs ? window.taps() <= 25 : window.taps() <= 9 && window.stride_h * window.stride_w > 1;
}

template <auto is_faster>
bool favours_slabs(const Site& site) {
  return beats_depthwise<true>(site) && is_faster(site);
}

// No GPU of these kinds has been timed. Some of sm_75 even run the instruction without tensor cores.
constexpr bool is_unmeasured(Instruction instruction) {
  return instruction != Instruction::mma && instruction != Instruction::wgmma && instruction != Instruction::emulated;
}

template <Instruction instruction, auto covers, auto build, auto tiles>
constexpr Variant make_variant(std::string_view name, bool (*favoured)(const Site&)) {
  return {name,
          [](const Site& site) { return covers(site, instruction); },
          [](const Site& site, const Tuning& tuning) { return build(site, instruction, to_tile(tuning)); },
          [](const Site& site) {
            std::vector<Tuning> tunings;
            for (const Tile& tile : tiles(site, instruction)) tunings.push_back(to_tuning(tile));
            return tunings;
          },
          config::ConvAlgorithm::implicit_gemm,
          favoured,
          is_unmeasured(instruction)};
}

template <auto covers, auto tiles>
size_t covers_with_some_tile(const Site& site, Instruction instruction) {
  const size_t count = covers(site, instruction);
  return count > 0 && !tiles(site, instruction).empty() ? count : 0;
}

template <Instruction instruction>
constexpr Variant gather(std::string_view name) {
  constexpr auto covers = covers_with_some_tile<covers_gather, gather_tiles>;
  return make_variant<instruction, covers, build_gather, gather_tiles>(name, beats_depthwise<false>);
}

template <Instruction instruction>
constexpr Variant weight_gradient(std::string_view name) {
  constexpr auto covers = covers_with_some_tile<covers_weight_gradient, weight_gradient_tiles>;
  return make_variant<instruction, covers, build_weight_gradient, weight_gradient_tiles>(name, beats_depthwise<false>);
}

template <Instruction instruction>
constexpr Variant slab_product(std::string_view name) {
  constexpr auto covers = covers_with_some_tile<covers_gather, slab_product_tiles>;
  return make_variant<instruction, covers, build_gather, slab_product_tiles>(name,
                                                                             favours_slabs<slab_product_is_faster>);
}

template <Instruction instruction>
constexpr Variant slab_weight_gradient(std::string_view name) {
  constexpr auto covers = covers_with_some_tile<covers_weight_gradient, slab_weight_gradient_tiles>;
  return make_variant<instruction, covers, build_weight_gradient, slab_weight_gradient_tiles>(
      name, favours_slabs<slab_weight_gradient_is_faster>);
}

template <Instruction instruction>
constexpr Variant narrow_product(std::string_view name) {
  constexpr auto covers = covers_with_some_tile<covers_gather, narrow_tiles>;
  return make_variant<instruction, covers, build_gather, narrow_tiles>(name, nullptr);
}

template <Instruction instruction>
constexpr Variant narrow_weight_gradient(std::string_view name) {
  constexpr auto covers = covers_with_some_tile<covers_weight_gradient, narrow_weight_gradient_tiles>;
  return make_variant<instruction, covers, build_weight_gradient, narrow_weight_gradient_tiles>(name, nullptr);
}

template <Instruction instruction>
constexpr Variant attention(std::string_view name) {
  return {name,
          [](const Site& site) { return covers_attention(site, instruction); },
          [](const Site& site, const Tuning& tuning) { return build_attention(site, instruction, tuning); },
          [](const Site& site) { return attention_tunings(site, instruction); },
          config::ConvAlgorithm::automatic,
          nullptr,
          is_unmeasured(instruction)};
}

template <Instruction instruction>
constexpr Variant matmul(std::string_view name) {
  return {.name = name,
          .covers = [](const Site& site) { return covers_matmul(site, instruction); },
          .build = [](const Site& site, const Tuning&) { return build_matmul(site, instruction); },
          .must_win_race = is_unmeasured(instruction)};
}

template <Instruction instruction>
constexpr Variant deep_dense(std::string_view name) {
  return {.name = name,
          .covers = [](const Site& site) { return covers_deep_dense(site, instruction); },
          .build = [](const Site& site, const Tuning&) { return build_deep_dense(site, instruction); },
          .algorithm = config::ConvAlgorithm::implicit_gemm,
          .must_win_race = is_unmeasured(instruction)};
}

constexpr Variant table[] = {attention<Instruction::wgmma>("wgmma_attention"),
                             attention<Instruction::mma>("mma_attention"),
                             attention<Instruction::mma_sm75>("mma_sm75_attention"),
                             attention<Instruction::emulated>("emulated_attention"),
                             matmul<Instruction::mma>("mma_matmul"),
                             matmul<Instruction::mma_sm75>("mma_sm75_matmul"),
                             matmul<Instruction::emulated>("emulated_matmul"),
                             deep_dense<Instruction::mma>("mma_deep_dense"),
                             deep_dense<Instruction::mma_sm75>("mma_sm75_deep_dense"),
                             narrow_product<Instruction::wgmma>("wgmma_narrow"),
                             narrow_weight_gradient<Instruction::wgmma>("wgmma_narrow_weight_gradient"),
                             slab_product<Instruction::wgmma>("wgmma_slab"),
                             slab_weight_gradient<Instruction::wgmma>("wgmma_slab_weight_gradient"),
                             gather<Instruction::wgmma>("wgmma_gather"),
                             weight_gradient<Instruction::wgmma>("wgmma_weight_gradient"),
                             gather<Instruction::mma>("mma_gather"),
                             weight_gradient<Instruction::mma>("mma_weight_gradient"),
                             gather<Instruction::mma_sm75>("mma_sm75_gather"),
                             weight_gradient<Instruction::mma_sm75>("mma_sm75_weight_gradient"),
                             gather<Instruction::mfma>("mfma_gather"),
                             weight_gradient<Instruction::mfma>("mfma_weight_gradient"),
                             gather<Instruction::wmma>("wmma_gather"),
                             weight_gradient<Instruction::wmma>("wmma_weight_gradient"),
                             gather<Instruction::wmma_gfx12>("wmma_gfx12_gather"),
                             weight_gradient<Instruction::wmma_gfx12>("wmma_gfx12_weight_gradient"),
                             gather<Instruction::xmx8>("xmx8_gather"),
                             weight_gradient<Instruction::xmx8>("xmx8_weight_gradient"),
                             gather<Instruction::xmx16>("xmx16_gather"),
                             weight_gradient<Instruction::xmx16>("xmx16_weight_gradient"),
                             narrow_product<Instruction::emulated>("emulated_narrow"),
                             narrow_weight_gradient<Instruction::emulated>("emulated_narrow_weight_gradient"),
                             slab_product<Instruction::emulated>("emulated_slab"),
                             slab_weight_gradient<Instruction::emulated>("emulated_slab_weight_gradient"),
                             gather<Instruction::emulated>("emulated_gather"),
                             weight_gradient<Instruction::emulated>("emulated_weight_gradient")};

}  // namespace
}  // namespace matrix

std::span<const Variant> matrix_variants() { return matrix::table; }

}  // namespace convoy::backends
