#include "core/plan/rewrite/folds.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/ir/ops/folded_norm.hpp"

namespace convoy::plan {
namespace {

using namespace ir;

// Convolve, Moments, Normalize in the forward pass, and in the backward pass
// NormalizeSums, NormalizeGradient, ConvWeightGradient [ConvDataGradient [Add]].
struct Foldable {
  size_t forward, backward, backward_count = 3;
  Convolve conv;
  Normalize norm;
  NormalizeSums sums;
  ValueId dweight;
  ValueId dx = no_value, addend = no_value;  // the last op's result, and the Add's other operand
};

template <typename T>
const T* op_at(const Graph& graph, size_t at) {
  return at < graph.ops.size() ? graph.ops[at].as<T>() : nullptr;
}

std::optional<Foldable> match_foldable(const Graph& graph, size_t at) {
  const Convolve& conv = *graph.ops[at].as<Convolve>();
  const auto* moments = op_at<Moments>(graph, at + 1);
  const auto* norm = op_at<Normalize>(graph, at + 2);
  if (moments == nullptr || norm == nullptr || moments->x != conv.y || norm->x != conv.y ||
      norm->moments != moments->moments || norm->extent != conv.shape.output || norm->mean_update == no_value ||
      norm->variance_update == no_value) {
    return {};
  }
  const auto sums_it = [&](const Op& op) { return op.as<NormalizeSums>() && op.as<NormalizeSums>()->x == conv.y; };
  const size_t backward = std::find_if(graph.ops.begin(), graph.ops.end(), sums_it) - graph.ops.begin();
  const auto* gradient = op_at<NormalizeGradient>(graph, backward + 1);
  const auto* weights = op_at<ConvWeightGradient>(graph, backward + 2);
  if (gradient == nullptr || weights == nullptr || gradient->x != conv.y || weights->dy != gradient->dx ||
      weights->x != conv.x)
    return {};

  Foldable found{at, backward, 3, conv, *norm, *graph.ops[backward].as<NormalizeSums>(), weights->dweight};
  const std::vector<int> readers = count_readers(graph);
  if (const auto* data = op_at<ConvDataGradient>(graph, backward + 3); data != nullptr && data->dy == gradient->dx) {
    found.backward_count = 4;
    found.dx = data->dx;
    const auto* add = op_at<Add>(graph, backward + 4);
    if (add != nullptr && readers[data->dx] == 1 && (add->a == data->dx || add->b == data->dx)) {
      found.backward_count = 5;
      found.dx = add->y;
      found.addend = add->a == data->dx ? add->b : add->a;
    }
  }
  const bool alone =
      readers[conv.y] == 4 && readers[norm->moments] == 3 && readers[gradient->dx] == (found.dx != no_value ? 2 : 1);
  return alone ? std::optional(found) : std::nullopt;
}

// Replaces ops by others, which serve the layer of the first.
void replace_ops(Graph& graph, size_t at, size_t count, std::vector<Op> ops) {
  const auto first = graph.ops.begin() + static_cast<ptrdiff_t>(at);
  for (Op& op : ops) {
    op.layer = first->layer;
    op.layer_index = first->layer_index;
  }
  graph.ops.insert(graph.ops.erase(first, first + static_cast<ptrdiff_t>(count)), ops.begin(), ops.end());
  if (at < graph.first_backward_op) graph.first_backward_op += ops.size() - count;
}

void fold_norm(Graph& graph, const Foldable& found) {
  const auto reals = [&](int64_t count) { return graph.add({graph.real_type(), count}); };
  const auto stored = [&](int64_t count) { return graph.add({graph.storage_type, count}); };
  const Convolve& conv = found.conv;
  const Normalize& norm = found.norm;
  const Extent& input = conv.shape.input;
  const ConvShape square{input, input};
  const FoldedShape size{conv.shape.output.channels, input.channels, input.pixels()};
  const FoldMoments fold{size,
                         norm.eps,
                         conv.weight,
                         reals(square.weight_count()),
                         reals(size.channels),
                         norm.scale,
                         norm.shift,
                         stored(size.weights()),
                         reals(size.filters),
                         reals(size.weights()),
                         reals(size.filters),
                         norm.mean_update,
                         norm.variance_update};
  const bool corrects = found.dx != no_value;
  const FoldMomentsGradient unfold{size,
                                   conv.weight,
                                   fold.sums,
                                   fold.covariances,
                                   fold.inverse_deviations,
                                   norm.scale,
                                   reals(size.weights()),
                                   reals(size.filters),
                                   found.dweight,
                                   found.sums.dscale,
                                   found.sums.dshift,
                                   corrects ? stored(square.weight_count()) : no_value,
                                   corrects ? reals(size.channels) : no_value};

  std::vector<Op> backward{ConvWeightGradient{conv.shape, conv.x, found.sums.dy, unfold.dy_products, unfold.dy_sums},
                           unfold};
  if (corrects) {
    ValueId correction = stored(input.count());
    backward.emplace_back(Convolve{square, conv.x, unfold.correction_weight, unfold.correction_bias, correction});
    // A kernel fuses one Add, so the correction takes this one.
    if (found.addend != no_value) {
      const ValueId sum = stored(input.count());
      backward.emplace_back(Add{input, found.addend, std::exchange(correction, sum), sum});
    }
    const ValueId direct = stored(input.count());
    backward.emplace_back(ConvDataGradient{conv.shape, found.sums.dy, fold.folded_weight, direct});
    backward.emplace_back(Add{input, correction, direct, found.dx});
  }
  replace_ops(graph, found.backward, found.backward_count, std::move(backward));
  replace_ops(graph, found.forward, 3,
              {ConvWeightGradient{square, conv.x, conv.x, fold.products, fold.sums}, fold,
               Convolve{conv.shape, conv.x, fold.folded_weight, fold.folded_bias, norm.y}});
}

}  // namespace

void fold_training_norms(Graph& graph, const std::function<bool(const ConvShape&)>& wanted) {
  for (size_t at = 0; at < graph.first_backward_op; ++at) {
    const auto* conv = graph.ops[at].as<Convolve>();
    if (conv == nullptr || !conv->shape.is_pointwise() || conv->shape.groups != 1 || conv->bias != no_value ||
        !wanted(conv->shape))
      continue;
    if (const std::optional<Foldable> found = match_foldable(graph, at)) fold_norm(graph, *found);
  }
}

bool folding_pays(const ConvShape& shape, base::DType storage_type, const backends::Target& target) {
  const bool on_matrix_units = storage_type == base::DType::bf16 && runs_on_tensor_cores(target, storage_type, shape);
  if (!on_matrix_units || shape.input.channels % 8 != 0 || shape.output.channels % 8 != 0 || shape.input.channels > 512)
    return false;
  // In microseconds of an H100. Six passes over the output go, and four over the input come.
  constexpr double values_moved = 1.5e6, products_on_tiles = 2.5e8, small_products = 2.5e6, launches = 30, margin = 1.3;
  const auto rows = static_cast<double>(shape.input.rows());
  const double channels = shape.input.channels, filters = shape.output.channels;
  const double saved = rows * (6 * filters - 4 * channels) / values_moved;
  return saved > margin * (launches + channels * channels * (2 * rows / products_on_tiles + filters / small_products));
}

}  // namespace convoy::plan
