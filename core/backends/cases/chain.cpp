#include "core/backends/cases/chain.hpp"

#include <utility>

#include "core/ir/ops/attention.hpp"
#include "core/ir/ops/folded_norm.hpp"
#include "core/ir/ops/multiply.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::backends::cases {
namespace {

using base::DType;

constexpr double case_eps = 1e-5;

Extent slide(const Extent& input, int channels, const Window& window) {
  const auto along = [](int size, int taps, int stride, int padding, int dilation) {
    return (size + 2 * padding - (taps - 1) * dilation - 1) / stride + 1;
  };
  return {input.samples, along(input.height, window.height, window.stride_h, window.pad_top, window.dilation_h),
          along(input.width, window.width, window.stride_w, window.pad_left, window.dilation_w), channels};
}

DType choice_type(const Window& window) { return window.taps() > 256 ? DType::i32 : DType::u8; }

}  // namespace

Window square(int size, int stride, int padding, int dilation) {
  return {size, size, stride, stride, padding, padding, dilation, dilation};
}

ConvShape conv_shape(const Extent& input, int filters, const Window& window, int groups) {
  return {input, slide(input, filters, window), window, groups};
}

PoolShape pool_shape(PoolKind kind, const Extent& input, const Window& window) {
  return {kind, input, slide(input, input.channels, window), window};
}

Chain::Chain(DType storage_type, const Extent& input_extent) : extent_(input_extent) {
  graph_.storage_type = storage_type;
  graph_.samples = extent_.samples;
  graph_.state = input(DType::u8, sizeof(StepState));
  result_ = tensor_input();
}

ValueId Chain::advance(const Extent& extent) {
  extent_ = extent;
  return std::exchange(result_, output(graph_.storage_type, extent.count()));
}

void Chain::name_normalization_inputs() {
  if (normalized_ == no_value) normalized_ = tensor_input();
  if (moments_ == no_value) moments_ = channel_input(3);
}

Chain& Chain::convolve(const ConvShape& shape, bool bias) {
  const ValueId x = advance(shape.output), weight = input(graph_.storage_type, shape.weight_count());
  return push(Convolve{shape, x, weight, bias ? channel_input() : no_value, result_});
}

Chain& Chain::data_gradient(const ConvShape& shape) {
  const ValueId dy = advance(shape.input);
  return push(ConvDataGradient{shape, dy, input(graph_.storage_type, shape.weight_count()), result_});
}

Chain& Chain::weight_gradient(const ConvShape& shape, bool bias) {
  return push(ConvWeightGradient{shape, input(graph_.storage_type, shape.input.count()), result_,
                                 real_output(shape.weight_count()), bias ? real_output(extent_.channels) : no_value});
}

Chain& Chain::add() { return push(Add{extent_, advance(extent_), tensor_input(), result_}); }

Chain& Chain::multiply() { return push(Multiply{extent_, advance(extent_), tensor_input(), result_}); }

ValueId Chain::gathered_input(const ViewShape& shape) {
  const Extent& from = shape.input;
  const ValueId x = shape.shared ? input(graph_.real_type(), from.pixels() * from.channels)
                                 : input(graph_.storage_type, from.count());
  const ValueId y = output(graph_.storage_type, extent_.count());
  push(Gather{shape, x, y});
  return y;
}

Chain& Chain::add_view(const ViewShape& shape) {
  return push(Add{extent_, gathered_input(shape), advance(extent_), result_});
}

Chain& Chain::multiply_view(const ViewShape& shape) {
  return push(Multiply{extent_, gathered_input(shape), advance(extent_), result_});
}

Chain& Chain::recomputed_gradient(Activation function) {
  name_normalization_inputs();
  const ValueId saved = output(graph_.storage_type, extent_.count());
  push(Normalize{extent_, case_eps, normalized_, moments_, channel_input(), channel_input(), saved});
  return push(ActivateGradient{function, extent_, advance(extent_), saved, result_});
}

Chain& Chain::add_slice(int first, int whole_channels) {
  const ValueId part = output(graph_.storage_type, extent_.count());
  push(
      SliceChannels{extent_, whole_channels, first, input(graph_.storage_type, extent_.rows() * whole_channels), part});
  return push(Add{extent_, advance(extent_), part, result_});
}

Chain& Chain::add_spread(int stride_h, int stride_w) {
  const PoolShape shape = pool_shape(PoolKind::average, extent_, {1, 1, stride_h, stride_w});
  const ValueId spread = output(graph_.storage_type, extent_.count());
  push(PoolGradient{shape, input(graph_.storage_type, shape.output.count()), no_value, spread});
  return push(Add{extent_, spread, advance(extent_), result_});
}

Chain& Chain::add_normalized() {
  const ValueId other = std::exchange(result_, tensor_input());
  moments_ = no_value;
  normalize(true);
  return push(Add{extent_, other, advance(extent_), result_});
}

Chain& Chain::split(int first_channels, bool sums_second) {
  const Extent first = extent_.with_channels(first_channels),
               second = extent_.with_channels(extent_.channels - first_channels);
  const ValueId second_part = input(graph_.storage_type, second.count());
  push(SliceChannels{second, extent_.channels, first_channels, result_, second_part});
  push(SliceChannels{first, extent_.channels, 0, result_, output(graph_.storage_type, first.count())});
  const ViewShape bias = broadcast_shape({second.samples, 1, 1, second.channels}, second, true);
  return sums_second ? push(Scatter{bias, second_part, real_output(second.channels)}) : *this;
}

Chain& Chain::weight_gradient_of_input(const ConvShape& shape) {
  return push(ConvWeightGradient{shape, result_, input(graph_.storage_type, shape.output.count()),
                                 real_output(shape.weight_count()), no_value});
}

Chain& Chain::activate(Activation function, bool mask) {
  return push(Activate{function, extent_, advance(extent_), result_,
                       mask ? output(DType::u8, base::ceil_div(extent_.count(), 8)) : no_value});
}

Chain& Chain::activate_gradient(Activation function, bool mask) {
  return push(ActivateGradient{function, extent_, advance(extent_), mask ? no_value : tensor_input(), result_,
                               mask ? input(DType::u8, base::ceil_div(extent_.count(), 8)) : no_value});
}

Chain& Chain::pool(PoolKind kind, const Window& window, bool choice) {
  const PoolShape shape = pool_shape(kind, extent_, window);
  return push(Pool{shape, advance(shape.output), result_,
                   kind == PoolKind::max && choice ? output(choice_type(window), extent_.count()) : no_value});
}

Chain& Chain::normalize_and_pick(const Window& window) {
  const ValueId source = result_;
  normalize(true).pool(PoolKind::max, window);
  auto& pool = *graph_.ops.back().as<Pool>();
  pool.source = source;
  pool.picked = output(graph_.storage_type, extent_.count());
  return *this;
}

Chain& Chain::pool_gradient(const PoolShape& shape) {
  const ValueId choice = shape.kind == PoolKind::max ? input(choice_type(shape.window), extent_.count()) : no_value;
  return push(PoolGradient{shape, advance(shape.input), choice, result_});
}

Chain& Chain::moments() {
  moments_ = real_output(int64_t{3} * extent_.channels);
  return push(Moments{extent_, result_, moments_});
}

Chain& Chain::load_moments() {
  moments_ = real_output(int64_t{3} * extent_.channels);
  return push(LoadMoments{extent_.channels, channel_input(), channel_input(), moments_});
}

Chain& Chain::join_moments(int more_channels) {
  const ValueId own = moments_ != no_value ? moments_ : channel_input(3);
  return push(JoinMoments{more_channels, extent_.channels, input(graph_.real_type(), int64_t{3} * more_channels), own,
                          real_output(int64_t{3} * (extent_.channels + more_channels))});
}

Chain& Chain::fold_moments(int filters) {
  const FoldedShape size{filters, extent_.channels, extent_.pixels()};
  const int64_t squared = int64_t{size.channels} * size.channels;
  const auto reals = [&](int64_t count) { return input(graph_.real_type(), count); };
  const FoldMoments fold{size,
                         case_eps,
                         input(graph_.storage_type, size.weights()),
                         real_output(squared),
                         real_output(size.channels),
                         reals(filters),
                         reals(filters),
                         output(graph_.storage_type, size.weights()),
                         real_output(filters),
                         real_output(size.weights()),
                         real_output(filters),
                         real_output(filters + 1),
                         real_output(filters + 1)};
  push(ConvWeightGradient{{extent_, extent_}, result_, result_, fold.products, fold.sums});
  push(fold);
  return push(FoldMomentsGradient{size, fold.weight, fold.sums, fold.covariances, fold.inverse_deviations, fold.scale,
                                  reals(size.weights()), reals(filters), real_output(size.weights()),
                                  real_output(filters), real_output(filters), output(graph_.storage_type, squared),
                                  real_output(size.channels)});
}

Chain& Chain::normalize(bool updates) {
  if (moments_ == no_value) moments_ = channel_input(3);
  const auto update = [&] { return updates ? real_output(extent_.channels + 1) : no_value; };
  return push(Normalize{extent_, case_eps, advance(extent_), moments_, channel_input(), channel_input(), result_,
                        update(), update()});
}

Chain& Chain::normalize_sums() {
  name_normalization_inputs();
  sums_ = real_output(int64_t{2} * extent_.channels);
  return push(NormalizeSums{extent_, case_eps, result_, normalized_, moments_, sums_, real_output(extent_.channels),
                            real_output(extent_.channels)});
}

Chain& Chain::normalize_gradient() {
  name_normalization_inputs();
  return push(
      NormalizeGradient{extent_, case_eps, advance(extent_), normalized_, moments_, channel_input(), sums_, result_});
}

Chain& Chain::fold_normalization(bool bias) {
  return push(FoldNormalization{extent_.channels, extent_.rows(), case_eps, input(graph_.real_type(), extent_.count()),
                                bias ? channel_input() : no_value, channel_input(), channel_input(), channel_input(),
                                channel_input(), output(graph_.storage_type, extent_.count()),
                                real_output(extent_.channels)});
}

Chain& Chain::group_normalize(int groups) {
  return push(GroupNormalize{extent_, groups, case_eps, advance(extent_), channel_input(), channel_input(), result_,
                             real_output(int64_t{2} * extent_.samples * groups)});
}

Chain& Chain::group_normalize_gradient(int groups) {
  return push(GroupNormalizeGradient{extent_, groups, case_eps, advance(extent_), tensor_input(),
                                     input(graph_.real_type(), int64_t{2} * extent_.samples * groups), channel_input(),
                                     result_, real_output(extent_.channels), real_output(extent_.channels)});
}

Chain& Chain::attend_to_parts(int heads, bool gradient) {
  constexpr double scale = 0.2;
  const Extent part = extent_, whole = part.with_channels(3 * part.channels);
  const std::vector<ValueId> parts{advance(whole), input(graph_.storage_type, part.count()),
                                   input(graph_.storage_type, part.count())};
  push(JoinChannels{whole, parts, std::vector(3, part.channels), result_});
  if (!gradient) return push(Attend{part, heads, scale, advance(part), result_});
  push(AttendGradient{part, heads, scale, input(graph_.storage_type, part.count()), advance(whole), result_});
  for (int i = 2; i >= 0; --i) {
    push(SliceChannels{part, whole.channels, i * part.channels, result_, output(graph_.storage_type, part.count())});
  }
  return *this;
}

Chain& Chain::softmax() { return push(Softmax{extent_, advance(extent_), result_}); }

Chain& Chain::softmax_gradient() { return push(SoftmaxGradient{extent_, advance(extent_), tensor_input(), result_}); }

Chain& Chain::dropout(double rate) { return push(Dropout{extent_, rate, 1, advance(extent_), result_}); }

Chain& Chain::slice_channels(int first, int channels) {
  const Extent part = extent_.with_channels(channels);
  return push(SliceChannels{part, extent_.channels, first, advance(part), result_});
}

Chain& Chain::join_channels(int more_channels) {
  const int channels = extent_.channels;
  const ValueId more = input(graph_.storage_type, extent_.rows() * more_channels);
  const ValueId first = advance(extent_.with_channels(channels + more_channels));
  return push(JoinChannels{extent_, {first, more}, {channels, more_channels}, result_});
}

Chain& Chain::convert_to_f32(Convert::Order order) {
  return push(Convert{order, extent_, result_, output(DType::f32, extent_.count())});
}

Chain& Chain::cross_entropy(double label_smoothing) {
  graph_.labels = input(DType::i32, int64_t{3} * extent_.samples);
  return push(CrossEntropy{extent_.samples, extent_.channels, label_smoothing, advance(extent_), graph_.labels, result_,
                           real_output(total_count)});
}

Chain& Chain::squared_error() {
  graph_.labels = input(DType::f32, extent_.count());
  return push(SquaredError{extent_.samples, extent_.channels, advance(extent_), graph_.labels, result_,
                           real_output(total_count)});
}

Chain& Chain::apply(Op op) {
  bool has_read = false, has_written = false;
  for (const Operand& operand : operands_of(op)) {
    const DType type = type_of(operand, graph_);
    const bool is_activation = operand.content == Content::activation;
    if (!operand.written) {
      const bool is_first = is_activation && !std::exchange(has_read, true);
      op.set_operand(operand, is_first ? result_ : input(type, operand.count));
    } else if (is_activation && !std::exchange(has_written, true)) {
      advance(operand.extent);
      op.set_operand(operand, result_);
    } else {
      op.set_operand(operand, output(type, operand.count));
    }
  }
  op.layer = std::to_string(graph_.ops.size());
  graph_.ops.push_back(std::move(op));
  return *this;
}

Chain& Chain::keep() {
  graph_.values[result_].storage = Storage::kept;
  return *this;
}

Graph Chain::graph() const {
  Graph graph = graph_;
  graph.first_backward_op = graph.ops.size();
  std::vector<bool> read(graph.values.size());
  for (const Op& op : graph.ops) {
    for (const ValueId id : inputs_of(op)) read[id] = true;
  }
  for (size_t id = 0; id < read.size(); ++id) {
    if (!read[id]) graph.values[id].storage = Storage::kept;
  }
  return graph;
}

OpCase chain_case(std::string name, const Extent& input, std::function<void(Chain&)> steps) {
  return {std::move(name), [input, steps = std::move(steps)](DType type) {
            Chain chain(type, input);
            steps(chain);
            return chain.graph();
          }};
}

}  // namespace convoy::backends::cases
