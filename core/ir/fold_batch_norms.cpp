#include "core/ir/fold_batch_norms.hpp"

#include <algorithm>

#include "core/ir/ops/batch_norm.hpp"
#include "core/ir/ops/convolution.hpp"

namespace convoy::ir {
namespace {

LoadMoments take_loader(Graph& graph, ValueId moments) {
  const auto loader =
      std::ranges::find_if(graph.prepare, [&](const Op& op) { return outputs_of(op).front() == moments; });
  const LoadMoments taken = *loader->as<LoadMoments>();
  graph.prepare.erase(loader);
  graph.values[moments].storage = Storage::temporary;
  return taken;
}

void fold(Builder& builder, Convolve& conv, const Normalize& norm) {
  Graph& graph = builder.graph;
  const LoadMoments statistics = take_loader(graph, norm.moments);
  conv.weight = builder.prepare(FoldNormalization{
      statistics.channels, conv.shape.filter_size(), norm.eps, builder.master(graph.values[conv.weight].parameter),
      conv.bias, statistics.running_mean, statistics.running_variance, norm.scale, norm.shift});
  conv.bias = graph.prepare.back().as<FoldNormalization>()->folded_bias;
  conv.y = norm.y;
}

}  // namespace

void fold_batch_norms(Builder& builder) {
  Graph& graph = builder.graph;
  const std::vector<int> readers = count_readers(graph);
  std::vector<Op> kept;
  for (Op& op : graph.ops) {
    const auto* norm = op.as<Normalize>();
    auto* conv = kept.empty() ? nullptr : kept.back().as<Convolve>();
    if (norm != nullptr && conv != nullptr && norm->x == conv->y && readers[conv->y] == 1 &&
        norm->extent == conv->shape.output && graph.values[conv->weight].parameter != no_parameter) {
      builder.enter(op.layer, op.layer_index);
      fold(builder, *conv, *norm);
    } else {
      kept.push_back(std::move(op));
    }
  }
  graph.ops = std::move(kept);
}

}  // namespace convoy::ir
