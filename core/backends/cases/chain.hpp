#pragma once

#include "core/backends/cases.hpp"
#include "core/ir/ops/view.hpp"

namespace convoy::backends::cases {

// A square window with equal padding on all sides.
Window square(int size, int stride = 1, int padding = 0, int dilation = 1);

// The padding at the far edges equals that at the near ones.
ConvShape conv_shape(const Extent& input, int filters, const Window& window, int groups = 1);
PoolShape pool_shape(PoolKind kind, const Extent& input, const Window& window);

// Builds a small graph in which each op reads the last one's result. Every other operand is a fresh input.
class Chain {
 public:
  Chain(base::DType storage_type, const Extent& input);

  Chain& convolve(const ConvShape& shape, bool bias);
  Chain& data_gradient(const ConvShape& shape);
  Chain& weight_gradient(const ConvShape& shape, bool bias);  // reads the result as dy, and leaves it in place
  Chain& add();
  Chain& multiply();
  Chain& add_view(const ViewShape& shape);  // adds what a Gather picks from an input
  Chain& multiply_view(const ViewShape& shape);
  Chain& recomputed_gradient(Activation function);  // of an activation whose input a batch norm finds again
  Chain& add_slice(int first, int whole_channels);  // adds channels of a wider input
  Chain& add_spread(int stride_h, int stride_w);    // adds a smaller input, with zeros between its pixels
  Chain& add_normalized();
  Chain& split(int first_channels, bool sums_second);       // into two parts, as the gradient of a concat
  Chain& weight_gradient_of_input(const ConvShape& shape);  // reads the result as x
  Chain& activate(Activation function, bool mask = false);
  Chain& activate_gradient(Activation function, bool mask = false);
  Chain& pool(PoolKind kind, const Window& window, bool choice = true);
  Chain& normalize_and_pick(const Window& window);  // a max pool that saves the batch norm's inputs that it chose
  Chain& pool_gradient(const PoolShape& shape);
  Chain& moments();  // leaves the result in place
  Chain& load_moments();
  Chain& join_moments(int more_channels);  // which come first
  Chain& fold_moments(
      int filters);                // both passes' ops on the small matrices, with the result as the convolution's input
  Chain& normalize(bool updates);  // by the moments of an earlier op, if there is one
  Chain& normalize_sums();         // leaves the result in place
  Chain& normalize_gradient();     // with the sums of an earlier op, if there is one
  Chain& fold_normalization(bool bias);
  Chain& group_normalize(int groups);
  Chain& group_normalize_gradient(int groups);
  Chain& attend_to_parts(int heads, bool gradient);  // the result so far is q, and k and v are tensors of their own
  Chain& softmax();
  Chain& softmax_gradient();
  Chain& dropout(double rate);
  Chain& slice_channels(int first, int channels);
  Chain& join_channels(int more_channels);
  Chain& convert_to_f32(Convert::Order order);
  Chain& cross_entropy(double label_smoothing);
  Chain& squared_error();
  // Any op whose operands are floats. It reads the result so far first, and the values that it holds are replaced.
  Chain& apply(Op op);
  Chain& keep();  // the result so far is needed after the graph, even if a later op reads it

  Graph graph() const;

 private:
  ValueId input(base::DType type, int64_t count) { return graph_.add({type, count, Storage::kept}); }
  ValueId output(base::DType type, int64_t count) { return graph_.add({type, count}); }
  ValueId tensor_input() { return input(graph_.storage_type, extent_.count()); }
  ValueId channel_input(int rows = 1) { return input(graph_.real_type(), int64_t{rows} * extent_.channels); }
  ValueId real_output(int64_t count) { return output(graph_.real_type(), count); }
  ValueId advance(const Extent& extent);  // makes the next result, and returns the one before
  void name_normalization_inputs();
  ValueId gathered_input(const ViewShape& shape);

  template <typename T>
  Chain& push(T op) {
    graph_.ops.push_back({std::move(op), std::to_string(graph_.ops.size())});
    return *this;
  }

  Graph graph_;
  Extent extent_;
  ValueId result_ = no_value, moments_ = no_value, normalized_ = no_value, sums_ = no_value;
};

OpCase chain_case(std::string name, const Extent& input, std::function<void(Chain&)> steps);

}  // namespace convoy::backends::cases
