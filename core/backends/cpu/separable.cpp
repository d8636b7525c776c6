#include "core/backends/cpu/separable.hpp"

#include <algorithm>

#include "core/backends/cpu/depthwise.hpp"

namespace convoy::backends::cpu {
namespace {

struct Link {
  const Convolve* op;
  Tail tail;
};

bool continues(const Link& last, const Convolve& next) {
  return next.x == last.tail.result && next.weight != next.x && next.shape.input == last.op->shape.output &&
         next.shape.is_pointwise() && next.shape.groups == 1 && next.shape.algorithm == last.op->shape.algorithm;
}

std::vector<Link> match_separable(const Site& site) {
  constexpr size_t most_links = 3;
  std::vector<Link> links;
  if (!covers_one<Convolve>(site) || !is_usual_depthwise(site.op<Convolve>()->shape)) return links;
  for (size_t at = 0; links.size() < most_links; at = links.back().tail.end) {
    const auto* op = site.op<Convolve>(at);
    if (op == nullptr || !can_run(site, at) || (at > 0 && !continues(links.back(), *op))) break;
    const Tail tail = find_tail(site, at + 1, op->y);
    if (tail.saved != no_value || tail.function > Activation::relu6 || (at == 0 && tail.addend != no_value)) break;
    links.push_back({op, tail});
  }
  return links;
}

int64_t lines_of(const Extent& extent) { return int64_t{extent.samples} * extent.height; }

// Each core gets as many blocks, and a block's results stay in its second-level cache.
int lines_in_block(const Site& site, const Extent& widest) {
  constexpr int most_results = 1 << 17;
  const int most_lines = pieces(most_results, int64_t{widest.width} * widest.channels);
  return pieces(lines_of(widest), base::round_up(pieces(lines_of(widest), most_lines), planned_cores(site)));
}

// A program has one width of panel.
Product product_with_panel(const Link& link, int panel) {
  Product product = forward_product(link.op->shape);
  product.panel = panel;
  return product;
}

// POINTWISE_PARAMETERS of kernels/cpu/separable.cl.
Arguments add_pointwise(Recipe& recipe, const Site& site, const Link& link, int panel) {
  const Product product = product_with_panel(link, panel);
  const Panels packed = add_packing(recipe, site, product, link.op->weight);
  return {packed.weights,           packed.zeros,
          Tensor{link.op->bias},    Tensor{link.tail.result},
          Tensor{link.tail.addend}, link.tail.function_code(),
          product.columns,          most_block_panels(site, product),
          run_chunk(product)};
}

Recipe build_separable(const Site& site, const Tuning&) {
  const std::vector<Link> links = match_separable(site);
  const auto channels_of = [](const Link& link) { return link.op->shape.output.channels; };
  const Link& widest_pointwise = *std::ranges::max_element(links.begin() + 1, links.end(), {}, channels_of);
  const int panel = panel_columns(site, forward_product(widest_pointwise.op->shape));
  const Link& depthwise = links[0];
  const Product product = product_with_panel(depthwise, panel);
  const Extent& filtered = product.destination;
  const int block_lines = lines_in_block(site, std::ranges::max(links, {}, channels_of).op->shape.output);

  Recipe recipe;
  const Panels taps = add_packing(recipe, site, product, depthwise.op->weight);
  const Arguments first = add_pointwise(recipe, site, links[1], panel);
  const Arguments second = links.size() > 2 ? add_pointwise(recipe, site, links[2], panel)
                                            : Arguments{Tensor{}, Tensor{}, Tensor{}, Tensor{}, Tensor{}, 0, 0, 0, 0};
  add_launch(recipe, depthwise_program(site, product, "separable.cl"), "separable_convolve",
             {1, pieces(lines_of(filtered), block_lines), 1},
             {{Tensor{site.graph.state}, Tensor{depthwise.op->x}, taps.weights, Tensor{depthwise.op->bias},
               depthwise.tail.function_code(), Tensor{depthwise.tail.result}},
              axis_arguments(product.source, filtered, product.window),
              {filtered.channels, filtered.channels, block_lines},
              first,
              second});
  return recipe;
}

size_t covers_separable(const Site& site) {
  const std::vector<Link> links = match_separable(site);
  return links.size() > 1 && scratch_fits(site, build_separable(site, {})) ? links.back().tail.end : 0;
}

// Training would lose the fusion of moments, and bf16 its own instructions. The cores share out only lines.
bool favours_separable(const Site& site) {
  constexpr int least_lines_for_a_core = 3;
  return site.graph.first_backward_op == site.graph.ops.size() && site.graph.storage_type == base::DType::f32 &&
         lines_of(site.op<Convolve>()->shape.output) >= int64_t{least_lines_for_a_core} * planned_cores(site);
}

}  // namespace

Variant separable_variant() {
  return {"cpu_separable",  covers_separable, build_separable, nullptr, config::ConvAlgorithm::implicit_gemm,
          favours_separable};
}

}  // namespace convoy::backends::cpu
